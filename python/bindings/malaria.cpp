#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "keywords.hpp"
#include "malaria/infection.hpp"
#include "malaria/options.hpp"

namespace isopleth::python {
namespace {

nb::tuple parts_of(const Smear& smear) {
  nb::list cells;
  for (const RedCell& cell : smear.cells) {
    cells.append(nb::make_tuple(cell.x, cell.y, cell.radius, cell.infected, cell.score,
                                cell.parasite_share, name_of(cell.stage)));
  }
  return nb::make_tuple(cells, array_of(smear.labels), array_of(smear.parasites), smear.set_aside,
                        smear.white_cells, texts_of(smear.notices));
}

nb::tuple examine_smear(nb::handle image, const nb::dict& keywords) {
  const ImageView view = view_of(image);
  MalariaOptions options;
  options.execution = read_keywords(keywords, malaria_fields(options));
  return parts_of(without_gil([&] { return malaria(view, options); }));
}

// For bench/smear_fit.py: the result with other weights, and the place and the features of all that
// was judged.
nb::tuple examine_with_weights(nb::handle image, const nb::dict& keywords,
                               const smear::Features& medians, const smear::Features& deviations,
                               const decltype(smear::Weights::slopes)& slopes,
                               const decltype(smear::Weights::intercepts)& intercepts) {
  MalariaOptions options;
  options.execution = read_keywords(keywords, malaria_fields(options));
  const ImageView view = view_of(image);
  const smear::Examination result = without_gil([&] {
    return smear::examine(view, options, {medians, deviations, slopes, intercepts});
  });
  nb::list places;
  for (const RedCell& object : result.objects)
    places.append(nb::make_tuple(object.x, object.y, object.radius));
  return nb::make_tuple(parts_of(result.smear), places, result.measured);
}

std::pair<double, double> parasitemia_interval(std::int64_t cells, std::int64_t infected) {
  const auto [low, high] = InfectionCount{cells, infected}.interval();
  return {low, high};
}

const Binding malaria_binding([](nb::module_& module) {
  MalariaOptions defaults;
  module.def("malaria", examine_smear);
  module.def("malaria_with_weights", examine_with_weights);
  module.attr("malaria_keywords") = keyword_defaults(malaria_fields(defaults));
  module.def("parasitemia_interval", parasitemia_interval);
});

}  // namespace
}  // namespace isopleth::python
