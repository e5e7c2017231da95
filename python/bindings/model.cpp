#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "isopleth/model_file.hpp"
#include "segment/preparation.hpp"

namespace isopleth::python {
namespace {

nb::object class_table(const Model& model, const Centers& rows) {
  return array_of(rows, prepared_channels(model.preparation));
}

const Binding model_binding([](nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_ro("method", &Model::method)
      .def_ro("iterations", &Model::iterations)
      .def_ro("basis", &Model::basis)
      .def_ro("runner_up", &Model::runner_up)
      .def_rw("notices", &Model::notices)
      .def_prop_ro("k", &Model::k)

      .def_prop_ro("centers",
                   [](const Model& model) { return class_table(model, model.centers()); })
      .def_prop_ro("starts", [](const Model& model) { return class_table(model, model.starts); })
      .def_prop_ro("thresholds", [](const Model& model) { return array_of(model.thresholds()); })
      .def("to_json", model_to_json);
  module.def("model_from_json", model_from_json);
  module.def("save_model", save_model, nb::call_guard<ReleasedGil>());
  module.def("load_model", load_model, nb::call_guard<ReleasedGil>());
});

}  // namespace
}  // namespace isopleth::python
