#include <nanobind/stl/optional.h>

#include "arrays.hpp"
#include "extract/options.hpp"
#include "keywords.hpp"

namespace isopleth::python {
namespace {

nb::tuple extract_from_array(nb::handle image, const nb::dict& keywords) {
  const ImageView view = view_of(image);
  ExtractOptions options;
  options.execution = read_keywords(keywords, extract_fields(options));
  const Extraction found = without_gil([&] { return extract(view, options); });
  const auto& [x, y, width, height] = found.box;
  return nb::make_tuple(array_of(found.mask), found.pixels, found.area(geometry_of(image)),
                        nb::make_tuple(x, y, width, height), texts_of(found.notices));
}

const Binding extract_binding([](nb::module_& module) {
  ExtractOptions defaults;
  module.def("extract", extract_from_array);
  module.attr("extract_keywords") = keyword_defaults(extract_fields(defaults));
});

}  // namespace
}  // namespace isopleth::python
