#include <nanobind/stl/array.h>

#include "arrays.hpp"
#include "image/view_source.hpp"
#include "keywords.hpp"
#include "packing.hpp"
#include "segment.hpp"
#include "segment/chunk.hpp"
#include "segment/fit.hpp"

namespace isopleth::python {

// Packing finds these through its own namespace.

void transfer(Packing& packing, RowSet& rows) {
  Points points = rows.points();
  packing(points);
  rows = RowSet(points.channels);
  for (std::size_t i = 0; i < points.size(); ++i) rows.add(points[i], points.weights[i]);
}

void transfer(Packing& packing, BandSample& bands) {
  packing(bands.distinct, bands.sample, bands.extremes);
}

void transfer(Packing& packing, decltype(Summary::values)& values) {
  std::size_t kind = values.index();
  packing(kind);
  if (kind != values.index()) {
    values = std::array<decltype(Summary::values), 3>{ValueCells{}, ColorCells{}, BandSample(1)}.at(
        kind);
  }
  std::visit(packing, values);
}

namespace {

/// What one pass asks of each chunk.
struct PassRequest {
  Preparation preparation;
  SummaryPlan plan;
};

Chunk chunk_of(nb::handle image, nb::handle place) {
  const auto shape = [&](const char* name) {
    const auto [frames, depth, height, width] =
        nb::cast<std::array<std::int64_t, 4>>(place.attr(name));
    return Shape{frames, depth, height, width};
  };
  return {
      view_of(image), shape("first"), {shape("core_first"), shape("core_shape")}, shape("whole")};
}

// `samples` have the images' types and channels, but no pixels.
Model fit_chunked(const nb::list& samples, nb::handle run_pass, const nb::dict& keywords) {
  std::vector<SourcePtr> sources;
  for (const nb::handle sample : samples) {
    sources.push_back(std::make_shared<ViewSource>(view_of(sample)));
  }
  Study study = study_of(std::move(sources));
  study.summarize = [run_pass](const Preparation& preparation, const SummaryPlan& plan,
                               const Execution& execution) {
    check_canceled(execution);
    Summary summary = [&] {
      const HeldGil gil;
      return unpack<Summary>(nb::cast<nb::bytes>(
          run_pass(pack(PassRequest{preparation, plan}), summary_border(preparation, plan))));
    }();
    end_pass(execution);
    return summary;
  };
  const SegmentOptions options = segment_options_of(keywords);
  return without_gil([&] { return fit_study(study, options, options.execution).model; });
}

nb::bytes summarize_one_chunk(nb::handle image, nb::handle place, const nb::bytes& packed,
                              const nb::dict& keywords) {
  const Chunk chunk = chunk_of(image, place);
  const auto request = unpack<PassRequest>(packed);
  const Execution execution = read_keywords(keywords, {});
  return pack(without_gil(
      [&] { return summarize_chunk(chunk, request.preparation, request.plan, execution); }));
}

nb::bytes merge_packed(const nb::list& packed) {
  std::vector<std::optional<Summary>> parts;
  for (const nb::handle part : packed)
    parts.emplace_back(unpack<Summary>(nb::cast<nb::bytes>(part)));
  return pack(without_gil([&] { return merged(std::move(parts)); }));
}

nb::tuple tally_one_chunk(nb::handle image, nb::handle place, const Model& model, nb::handle labels,
                          const nb::dict& keywords) {
  const Chunk chunk = chunk_of(image, place);
  const ImageView label_view = view_of(labels);
  const Execution execution = read_keywords(keywords, {});
  const Tally tally = without_gil([&] { return tally_chunk(chunk, model, label_view, execution); });
  return nb::make_tuple(array_of(tally.counts), tally.errors.value());
}

const Binding chunks_binding([](nb::module_& module) {
  module.def("fit_chunked", fit_chunked);
  module.def("summarize_chunk", summarize_one_chunk);
  module.def("merge_summaries", merge_packed);
  module.def("label_border", label_border);
  module.def("tally_chunk", tally_one_chunk);
});

}  // namespace
}  // namespace isopleth::python
