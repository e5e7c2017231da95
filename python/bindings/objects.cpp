#include "isopleth/objects.hpp"

#include <nanobind/stl/optional.h>

#include <algorithm>

#include "arrays.hpp"
#include "keywords.hpp"
#include "measure.hpp"
#include "measure/options.hpp"
#include "objects/options.hpp"
#include "segment/options.hpp"

namespace isopleth::python {
namespace {

OptionFields objects_keywords(ObjectsOptions& options) {
  OptionFields fields = objects_fields(options);
  // Python keeps the word for itself.
  std::ranges::find(fields, "class", &OptionField::name)->name = "class_";
  std::ranges::copy(measure_fields(options.measurements), std::back_inserter(fields));
  std::ranges::copy(fitting_fields(options.segmentation), std::back_inserter(fields));
  return fields;
}

nb::dict objects_of_array(nb::handle image, const Model* model, const nb::list& strokes,
                          const nb::dict& keywords) {
  const ImageView view = view_of(image);
  const Geometry geometry = geometry_of(image);
  ObjectsOptions options{.spacing = geometry.spacing};
  options.measurements = {.geometry = geometry, .channel_names = channel_names_of(image)};
  options.execution = read_keywords(keywords, objects_keywords(options));
  if (model != nullptr) options.model = *model;
  if (!strokes.empty()) options.strokes = view_of(strokes[0]);
  const Objects result = without_gil([&] { return objects(view, options); });
  nb::dict parts = table_parts(result.table);
  parts["labels"] = array_of(result.labels);
  parts["positive_share"] = result.positive_share;
  parts["confidence"] = result.confidence;
  nb::list frames;
  for (const FrameCount& frame : result.frames)
    frames.append(nb::make_tuple(frame.count, frame.confidence, text_of(frame.foreground)));
  parts["frames"] = frames;
  parts["foreground"] = text_of(result.foreground);
  parts["notices"] = texts_of(result.notices);
  return parts;
}

const Binding objects_binding([](nb::module_& module) {
  ObjectsOptions defaults;
  module.def("objects", objects_of_array, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.attr("objects_keywords") = keyword_defaults(objects_keywords(defaults));
});

}  // namespace
}  // namespace isopleth::python
