#include "measure.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "keywords.hpp"
#include "measure/options.hpp"

namespace isopleth::python {
namespace {

nb::dict measure_arrays(nb::handle labels, nb::handle image, const nb::dict& keywords) {
  MeasureOptions options{.geometry = geometry_of(labels)};
  options.execution = read_keywords(keywords, measure_fields(options));
  const ImageView label_view = view_of(labels);
  std::optional<ImageView> view;
  if (!image.is_none()) {
    view = view_of(image);
    if (const Geometry geometry = geometry_of(image); geometry.spacing) options.geometry = geometry;
    options.channel_names = channel_names_of(image);
  }
  const Measurements result = without_gil([&] { return measure(label_view, view, options); });
  nb::dict parts = table_parts(result.table);
  parts["positive_share"] = result.positive_share;
  parts["notices"] = texts_of(result.notices);
  return parts;
}

const Binding measure_binding([](nb::module_& module) {
  MeasureOptions defaults;
  module.def("measure", measure_arrays, nb::arg(), nb::arg().none(), nb::arg());
  module.attr("measure_keywords") = keyword_defaults(measure_fields(defaults));
});

}  // namespace

nb::dict table_parts(const ObjectTable& table) {
  nb::dict parts;
  parts["columns"] = texts_of(table.columns);
  parts["values"] = array_of(table.values);
  nb::list labels;
  for (const Label label : table.exact_labels) labels.append(label_object(label));
  parts["exact_labels"] = labels;
  return parts;
}

std::vector<std::string> channel_names_of(nb::handle image) {
  return nb::cast<std::vector<std::string>>(nb::getattr(image, "channel_names", nb::tuple()));
}

nb::object label_object(Label label) {
  if (label < 0 && label >= INT64_MIN && label == std::int64_t(label))
    return nb::int_(std::int64_t(label));
  if (label >= 0 && label <= UINT64_MAX && label == std::uint64_t(label))
    return nb::int_(std::uint64_t(label));
  return nb::float_(static_cast<double>(label));
}

}  // namespace isopleth::python
