#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "extract/options.hpp"
#include "io/resolution.hpp"
#include "keywords.hpp"

namespace isopleth::python {
namespace {

nb::tuple extract_from_array(nb::handle image, const nb::dict& keywords) {
  const ImageView view = view_of(image);
  ExtractArguments arguments;
  const Execution execution = read_keywords(keywords, arguments.fields());
  ExtractOptions options = arguments.options();
  options.geometry = geometry_of(image);
  options.execution = execution;
  const Extraction found = without_gil([&] { return extract(view, options); });
  return nb::make_tuple(array_of(found.mask), found.pixels, found.area(options.geometry),
                        found.volume, in_milliliters(found.volume, options.geometry),
                        found.diameter, box_numbers(found), texts_of(found.notices));
}

const Binding extract_binding([](nb::module_& module) {
  ExtractArguments defaults;
  module.def("extract", extract_from_array);
  module.attr("extract_keywords") = keyword_defaults(defaults.fields());
});

}  // namespace
}  // namespace isopleth::python
