#include "arrays.hpp"
#include "keywords.hpp"
#include "regions/options.hpp"

namespace isopleth::python {
namespace {

nb::tuple regions_of_array(nb::handle image, const nb::dict& keywords) {
  const ImageView view = view_of(image);
  RegionOptions options;
  options.execution = read_keywords(keywords, region_fields(options));
  const Regions found = without_gil([&] { return regions(view, options); });
  return nb::make_tuple(array_of(found.labels), array_of(found.sizes), texts_of(found.notices));
}

const Binding regions_binding([](nb::module_& module) {
  RegionOptions defaults;
  module.def("regions", regions_of_array);
  module.attr("regions_keywords") = keyword_defaults(region_fields(defaults));
});

}  // namespace
}  // namespace isopleth::python
