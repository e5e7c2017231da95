#include "isopleth/objects.hpp"

#include <algorithm>

#include "arrays.hpp"
#include "isopleth/sizes.hpp"
#include "keywords.hpp"
#include "objects/options.hpp"
#include "segment/options.hpp"

namespace isopleth::python {
namespace {

OptionFields objects_keywords(ObjectsOptions& options) {
  OptionFields fields = objects_fields(options);
  // Python keeps the word for itself.
  std::ranges::find(fields, "class", &OptionField::name)->name = "class_";
  std::ranges::copy(fitting_fields(options.segmentation), std::back_inserter(fields));
  return fields;
}

nb::dict objects_of_array(nb::handle image, const Model* model, const nb::dict& keywords) {
  const ImageView view = view_of(image);
  const Geometry geometry = geometry_of(image);
  ObjectsOptions options{.spacing = geometry.spacing};
  options.execution = read_keywords(keywords, objects_keywords(options));
  if (model != nullptr) options.model = *model;
  const Objects result = without_gil([&] {
    Objects found = objects(view, options);
    correct_for_slices(found, geometry);
    return found;
  });
  nb::dict parts;
  parts["labels"] = array_of(result.labels);
  parts["columns"] = texts_of(result.table.columns);
  parts["values"] = array_of(result.table.values);
  parts["foreground"] = text_of(result.foreground);
  parts["notices"] = texts_of(result.notices);
  return parts;
}

const Binding objects_binding([](nb::module_& module) {
  ObjectsOptions defaults;
  module.def("objects", objects_of_array, nb::arg(), nb::arg().none(), nb::arg());
  module.attr("objects_keywords") = keyword_defaults(objects_keywords(defaults));
});

}  // namespace
}  // namespace isopleth::python
