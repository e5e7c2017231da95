#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "keywords.hpp"
#include "workflow/export_files.hpp"

namespace isopleth::python {
namespace {

// `labels` is an `Image`, or else a path.
nb::tuple export_path_or_array(nb::handle labels, const std::filesystem::path& output,
                               const std::optional<std::filesystem::path>& image,
                               const std::vector<std::string>& names, const nb::dict& keywords) {
  ExportOptions options{.image = image.value_or(""), .names = parse_label_names(names)};
  InputOptions reading;
  options.execution = read_keywords(keywords, {{.name = "series", .value = &options.series},
                                               {.name = "nodata", .value = &options.nodata},
                                               {.name = "axes", .value = &reading.axes},
                                               {.name = "spacing", .value = &reading.spacing}});
  Exported done;
  if (std::filesystem::path path; nb::try_cast(labels, path)) {
    done = without_gil([&] { return export_file(path, output, options, reading); });
  } else {
    const ImageView view = view_of(labels);
    options.geometry = geometry_of(labels);
    done = without_gil([&] { return export_labels(view, output, options); });
  }
  return nb::make_tuple(done.count, texts_of(done.notices));
}

const Binding export_binding([](nb::module_& module) {
  module.def("export", export_path_or_array, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("export_geometry", [](nb::handle labels, nb::handle image) {
    return export_geometry(geometry_of(labels), geometry_of(image));
  });
});

}  // namespace
}  // namespace isopleth::python
