#include <nanobind/stl/pair.h>

#include "arrays.hpp"
#include "keywords.hpp"
#include "malaria/options.hpp"

namespace isopleth::python {
namespace {

nb::tuple examine_smear(nb::handle image, const nb::dict& keywords) {
  const ImageView view = view_of(image);
  MalariaOptions options;
  options.execution = read_keywords(keywords, malaria_fields(options));
  const Smear smear = without_gil([&] { return malaria(view, options); });
  nb::list cells;
  for (const RedCell& cell : smear.cells)
    cells.append(nb::make_tuple(cell.x, cell.y, cell.radius, cell.infected, cell.score));
  return nb::make_tuple(cells, array_of(smear.labels), smear.set_aside);
}

std::pair<double, double> parasitemia_interval(std::int64_t cells, std::int64_t infected) {
  const auto [low, high] = InfectionCount{cells, infected}.interval();
  return {low, high};
}

const Binding malaria_binding([](nb::module_& module) {
  MalariaOptions defaults;
  module.def("malaria", examine_smear);
  module.attr("malaria_keywords") = keyword_defaults(malaria_fields(defaults));
  module.def("parasitemia_interval", parasitemia_interval);
});

}  // namespace
}  // namespace isopleth::python
