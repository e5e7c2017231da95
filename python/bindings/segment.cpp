#include "segment.hpp"

#include "arrays.hpp"
#include "isopleth/canvas.hpp"
#include "isopleth/sizes.hpp"
#include "keywords.hpp"
#include "segment/options.hpp"
#include "segment/preparation.hpp"

namespace isopleth::python {
namespace {

OptionFields segment_keywords(SegmentOptions& options) {
  OptionFields fields = model_fields(options);
  for (const OptionField& field : labeling_fields(options)) fields.push_back(field);
  return fields;
}

nb::dict segmentation_parts(Segmentation result, nb::handle image, const SegmentOptions& options) {
  nb::dict parts;
  parts["labels"] = array_of(result.labels);
  parts["centers"] = array_of(result.centers, prepared_channels(result.model.preparation));
  parts["counts"] = array_of(result.counts);
  parts["excluded"] = result.excluded;
  if (const auto sizes = class_sizes(result, view_of(image).shape, geometry_of(image))) {
    parts["sizes"] = array_of(sizes->values);
    parts["size_unit"] = sizes->unit.c_str();
  }
  parts["sse"] = result.sse;
  parts["model"] = std::move(result.model);
  if (options.memberships) parts["memberships"] = array_of(result.memberships);
  if (options.fractions) parts["fractions"] = array_of(result.fractions);
  if (options.field) {
    parts["field"] = array_of(result.field);
    parts["black_levels"] = array_of(result.black_levels, result.field.channels());
  }
  return parts;
}

nb::dict segment_array(nb::handle image, const Model* model, const nb::list& strokes,
                       const nb::dict& keywords) {
  const ImageView view = view_of(image);
  SegmentOptions options = segment_options_of(keywords);
  options.strokes = strokes_of(strokes);
  options.spacing = geometry_of(image).spacing;
  Segmentation result = without_gil(
      [&] { return model != nullptr ? predict(*model, view, options) : segment(view, options); });
  return segmentation_parts(std::move(result), image, options);
}

void open_canvas(Canvas* place, nb::handle image, std::size_t memory, const nb::dict& keywords) {
  SegmentOptions options = segment_options_of(keywords);
  options.spacing = geometry_of(image).spacing;
  new (place) Canvas(view_of(image), std::move(options), memory);
}

// `image` is the canvas's own.
nb::dict segment_canvas(Canvas& canvas, nb::handle image, nb::handle strokes,
                        const nb::dict& keywords) {
  const ImageView painted = view_of(strokes);
  const Execution execution = read_keywords(keywords, {});
  return segmentation_parts(without_gil([&] { return canvas.segment(painted, execution); }), image,
                            {});
}

Model fit_arrays(const nb::list& images, const nb::list& strokes, const nb::dict& keywords) {
  std::vector<ImageView> views;
  for (const nb::handle image : images) views.push_back(view_of(image));
  SegmentOptions options;
  options.execution = read_keywords(keywords, model_fields(options));
  options.strokes = strokes_of(strokes);
  if (!views.empty()) options.spacing = geometry_of(images[0]).spacing;
  return without_gil([&] { return fit(views, options); });
}

const Binding segment_binding([](nb::module_& module) {
  SegmentOptions defaults;
  module.def("segment", segment_array, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.attr("segment_keywords") = keyword_defaults(segment_keywords(defaults));
  nb::class_<Canvas>(module, "Canvas").def("__init__", open_canvas).def("segment", segment_canvas);
  module.attr("canvas_memory") = Canvas::default_memory;
  module.def("fit", fit_arrays);
  module.attr("fit_keywords") = keyword_defaults(model_fields(defaults));
});

}  // namespace

std::vector<ImageView> strokes_of(const nb::list& strokes) {
  std::vector<ImageView> views;
  for (const nb::handle own : strokes) views.push_back(own.is_none() ? ImageView() : view_of(own));
  return views;
}

SegmentOptions segment_options_of(const nb::dict& keywords) {
  SegmentOptions options;
  options.execution = read_keywords(keywords, segment_keywords(options));
  return options;
}

}  // namespace isopleth::python
