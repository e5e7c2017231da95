#include <nanobind/stl/array.h>

#include "arrays.hpp"
#include "image/view_source.hpp"
#include "keywords.hpp"
#include "packing.hpp"
#include "segment.hpp"
#include "segment/label.hpp"
#include "segment/preparation.hpp"
#include "summary/neighborhood.hpp"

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

/// What one pass asks of each chunk: a sample on the lattice if there is one, or else a summary.
struct PassRequest {
  Preparation preparation;
  Correction correction;
  SummaryPlan plan = {};
  std::optional<Lattice> lattice = {};
};

/// What each chunk needs for labeling, beside the model.
struct LabelRequest {
  Correction correction;
  Strokes strokes;
};

Shape shape_of(nb::handle lengths) {
  const auto [frames, depth, height, width] = nb::cast<std::array<std::int64_t, 4>>(lengths);
  return {frames, depth, height, width};
}

LocalImage chunk_of(nb::handle image, nb::handle place) {
  const auto shape = [&](const char* name) { return shape_of(place.attr(name)); };
  return LocalImage(Chunk{
      view_of(image), shape("first"), {shape("core_first"), shape("core_shape")}, shape("whole")});
}

/// A `ChunkedImage`, whose passes Python runs.
class RemoteImage : public StudyImage {
 public:
  RemoteImage(nb::handle image, const std::optional<PerAxis>& spacing)
      : StudyImage(layout_of(image), spacing), image_(image) {}

  LatticeSample sample(const Preparation& preparation, const Correction& correction,
                       const Lattice& lattice, const Execution& execution) const override {
    check_canceled(execution);
    const HeldGil gil;
    const nb::object tasks =
        tasks_of({preparation, correction, {}, lattice}, reach_of(lattice.offsets));
    return unpack<LatticeSample>(nb::cast<nb::bytes>(image_.attr("merge")(tasks, true)));
  }

  nb::object tasks_of(const PassRequest& request, const Position& reach) const {
    const Position border = chunk_border(
        request.preparation, correction_border(request.correction, layout().shape, false), reach);
    return image_.attr("tasks")(pack(request), border,
                                request.lattice ? nb::cast(request.lattice->frame) : nb::none());
  }

 private:
  static Layout layout_of(nb::handle image) {
    Layout layout = ViewSource(view_of(image.attr("empty"))).layout();
    layout.shape = shape_of(image.attr("shape"));
    return layout;
  }

  nb::handle image_;
};

/// Boxes of a `ChunkedImage`, each computed on request. Only the calling thread may read.
class RemoteSource : public TileSource {
 public:
  RemoteSource(const Layout& layout, nb::handle image) : TileSource(layout), image_(image) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const HeldGil gil;
    const nb::object part =
        image_.attr("crop")(std::array{box.frame, box.z, box.y, box.x},
                            std::array<std::int64_t, 4>{1, box.depth, box.height, box.width});
    const Image copy = render(ViewSource(view_of(part)), {.threads = 1});
    scratch.keep(copy);
    Tile tile = tile_of(copy.view(), scratch);
    tile.box = box;
    return tile;
  }

 private:
  nb::handle image_;
};

// All images' chunks go into one graph.
Summary summarize_remote(std::span<const RemoteImage> images, nb::handle first,
                         const SummaryPass& pass, const Execution& execution) {
  std::vector<PassRequest> requests;
  for (const RemoteImage& image : images)
    requests.push_back(
        {pass.preparation, pass.correction_of(requests.size(), image, execution), pass.plan});
  check_canceled(execution);
  const int reach = pass.plan.neighborhoods ? neighborhood_radius : 0;
  const HeldGil gil;
  nb::list tasks;
  for (std::size_t i = 0; i < images.size(); ++i)
    tasks.extend(images[i].tasks_of(requests[i], {0, reach, reach}));
  return unpack<Summary>(nb::cast<nb::bytes>(first.attr("merge")(tasks, false)));
}

// The model, and with `labels` what the one image's chunks need for labeling and their border.
nb::tuple fit_chunked(const nb::list& chunked, const Model* given, const nb::list& strokes,
                      bool labels, const nb::dict& keywords) {
  const nb::object first = chunked[0];
  std::vector<RemoteImage> images;
  for (const nb::handle image : chunked)
    images.emplace_back(image, geometry_of(first.attr("empty")).spacing);
  Study study{{images[0].layout().channels, images[0].layout().type},
              images.size(),
              [&](const SummaryPass& pass, const Execution& execution) {
                return summarize_remote(images, first, pass, execution);
              }};
  for (const RemoteImage& image : images) study.kind = common_kind(study.kind, image.layout());
  SegmentOptions options = segment_options_of(keywords);
  options.strokes = strokes_of(strokes);
  options.spacing = geometry_of(first.attr("empty")).spacing;
  std::vector<SourcePtr> sources;
  for (std::size_t i = 0; i < images.size(); ++i)
    sources.push_back(std::make_shared<RemoteSource>(images[i].layout(), chunked[i]));
  const Fit fit = without_gil([&] {
    if (!options.strokes.empty() && given == nullptr) {
      const std::vector<PaintedImage> painted = with_strokes(sources, options);
      options.execution.threads = 1;
      return labels ? plan_painted(painted[0], options, options.execution)
                    : Fit{fit_strokes(painted, options, options.execution)};
    }
    return labels ? plan_labeling(images[0], study, given, options, options.execution)
                  : fit_study(study, options, options.execution);
  });
  Position border = label_border(fit, images[0].layout().shape);
  for (std::int64_t& length : border) length += options.fractions ? 1 : 0;
  return nb::make_tuple(
      fit.model, pack(LabelRequest{fit.correction, fit.strokes}), border,
      array_of(black_levels_of(fit.correction), prepared_channels(fit.correction.choice)));
}

nb::bytes scan_chunk(nb::handle image, nb::handle place, const nb::bytes& packed,
                     const nb::dict& keywords) {
  const LocalImage chunk = chunk_of(image, place);
  const auto asked = unpack<PassRequest>(packed);
  const Execution execution = read_keywords(keywords, {});
  if (asked.lattice)
    return pack(without_gil([&] {
      return chunk.sample(asked.preparation, asked.correction, *asked.lattice, execution);
    }));
  return pack(without_gil(
      [&] { return chunk.summarize(asked.preparation, asked.correction, asked.plan, execution); }));
}

// The core's pixels, and its packed tally.
nb::dict label_chunk(nb::handle image, nb::handle place, const Model& model,
                     const nb::bytes& request, const nb::dict& keywords) {
  const LocalImage chunk = chunk_of(image, place);
  auto asked = unpack<LabelRequest>(request);
  const Fit fit{model, {}, std::move(asked.correction), {}, std::move(asked.strokes)};
  const SegmentOptions options = segment_options_of(keywords);
  Tally tally;
  const Segmentation result =
      without_gil([&] { return label_in_memory(chunk, fit, options, options.execution, tally); });
  nb::dict parts;
  parts["labels"] = array_of(result.labels);
  if (options.memberships) parts["memberships"] = array_of(result.memberships);
  if (options.fractions) parts["fractions"] = array_of(result.fractions);
  if (options.field) parts["field"] = array_of(result.field);
  parts["tally"] = pack(tally);
  return parts;
}

void merge(Tally& tally, const Tally& other) {
  tally.add(other);
}

template <class Part>
nb::bytes merge_packed(const nb::args& packed) {
  std::vector<Part> parts;
  for (const nb::handle part : packed) parts.push_back(unpack<Part>(nb::cast<nb::bytes>(part)));
  return pack(without_gil([&] {
    if constexpr (std::is_same_v<Part, Summary>) {
      return merged({std::make_move_iterator(parts.begin()), std::make_move_iterator(parts.end())});
    } else {
      for (const Part& part : std::span(parts).subspan(1)) merge(parts[0], part);
      return std::move(parts[0]);
    }
  }));
}

nb::tuple figures_of(const Model& model, const nb::bytes& tally) {
  const Segmentation result = describe_classes(model, unpack<Tally>(tally));
  return nb::make_tuple(array_of(result.counts), result.excluded, result.sse,
                        array_of(result.centers, prepared_channels(model.preparation)));
}

const Binding chunks_binding([](nb::module_& module) {
  module.def("fit_chunked", fit_chunked, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg());
  module.def("scan_chunk", scan_chunk);
  module.def("label_chunk", label_chunk);
  module.def("merge_summaries", merge_packed<Summary>);
  module.def("merge_samples", merge_packed<LatticeSample>);
  module.def("merge_tallies", merge_packed<Tally>);
  module.def("figures_of", figures_of);
});

}  // namespace
}  // namespace isopleth::python
