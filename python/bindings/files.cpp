#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "image/copy.hpp"
#include "image/describe.hpp"
#include "image/view_source.hpp"
#include "io/drawn_masks.hpp"
#include "io/formats.hpp"
#include "io/grid.hpp"
#include "io/nested_grids.hpp"
#include "io/optional_library.hpp"
#include "io/zarr.hpp"
#include "isopleth/io.hpp"
#include "keywords.hpp"
#include "packing.hpp"
#include "report/display.hpp"
#include "workflow/inputs.hpp"

namespace isopleth::python {
namespace {

nb::object mask_array(const Image& image) {
  if (image.mask().empty()) return nb::none();
  Image mask(PixelType::boolean, image.shape());
  std::ranges::transform(image.mask(), mask.values<bool>().begin(),
                         [](std::uint8_t mark) { return mark != 0; });
  return array_of(mask);
}

nb::dict read_array(const std::vector<std::filesystem::path>& paths, const nb::dict& keywords) {
  ReadOptions options;
  bool volume = false;
  std::optional<int> page;
  const OptionFields fields{{.name = "labels", .value = &options.labels},
                            {.name = "page", .value = &page},
                            {.name = "series", .value = &options.series},
                            {.name = "variable", .value = &options.variable},
                            {.name = "axes", .value = &options.axes},
                            {.name = "volume", .value = &volume}};
  options.threads = read_keywords(keywords, fields).threads;
  options.page = page;
  std::vector<std::vector<double>> zeros;
  bool lossy = false;
  const auto find_zeros = [&](const StoredImage& stored) {
    zeros = mask_zeros(stored, options.labels);
    lossy = stored.lossy;
  };
  const ImageFile file = without_gil([&] {
    return volume ? read_volume(paths, options) : read_adjusted(paths.at(0), options, find_zeros);
  });
  nb::dict parts;
  parts["array"] = array_of(file.image);
  parts["axes"] = array_shape(file.image.shape(), file.image.channels()).axes;
  parts["mask"] = mask_array(file.image);
  parts["nodata"] = file.image.nodata;
  parts["geometry"] = nb::cast(file.image.geometry, nb::rv_policy::copy);
  parts["channel_names"] = texts_of(file.image.channel_names);
  parts["notices"] = texts_of(file.notices);
  parts["_mask_zeros"] = zeros;
  parts["_lossy"] = lossy && !options.labels;
  return parts;
}

StagedFile stage_array(const std::filesystem::path& path, nb::handle image,
                       const nb::dict& keywords) {
  WriteOptions options;
  options.threads = read_keywords(keywords, {{.name = "labels", .value = &options.labels}}).threads;
  const ImageView view = view_of(image);
  const Geometry geometry = geometry_of(image);
  return without_gil([&] { return stage(path, view, geometry, options); });
}

// On any thread, as the slices of a volume are read side by side.
std::string ask_zarr_module(const std::filesystem::path& store, const std::string& request,
                            const Image& pixels) {
  const nb::gil_scoped_acquire held;
  // The array shares the pixels and keeps them alive: after an error, zarr's threads go on a while.
  const nb::object memory = pixels.bytes().empty() ? nb::none() : array_of(pixels);
  return nb::cast<std::string>(
      nb::module_::import_("isopleth._zarr").attr("answer")(store, request, memory));
}

const Binding files_binding([](nb::module_& module) {
  set_zarr_library(ask_zarr_module);
  nb::class_<Geometry>(module, "Geometry")
      .def_ro("spacing", &Geometry::spacing)
      .def_rw("unit", &Geometry::unit)
      .def_ro("affine", &Geometry::affine)
      .def("__getstate__", pack<Geometry>)
      .def("__setstate__", [](Geometry* place, const nb::bytes& packed) {
        new (place) Geometry(unpack<Geometry>(packed));
      });
  module.def("set_package_folders", set_package_folders);
  module.def("read", read_array);
  module.def("count_inputs", [](const std::filesystem::path& folder) {
    std::vector<std::string> notices;
    return without_gil([&] { return list_inputs({folder.string()}, {}, notices).size(); });
  });
  module.def("parse_spacing", [](const std::string& text) {
    const Spacing spacing = parse_spacing(text);
    return nb::make_tuple(spacing.sizes, spacing.unit);
  });
  module.def("with_spacing", [](nb::handle image, std::int64_t depth,
                                const std::vector<double>& sizes, const std::string& unit) {
    Geometry geometry = geometry_of(image);
    set_spacing(geometry, {.depth = depth}, {sizes, unit});
    return geometry;
  });
  nb::class_<StagedFile>(module, "StagedFile").def("commit", &StagedFile::commit);
  module.def("stage", stage_array);
  module.def("lost_geometry_notice", [](const std::filesystem::path& path, nb::handle image) {
    return text_of(lost_geometry_notice(path, geometry_of(image)));
  });
  module.def("keeps_nodata", is_tiff_extension);
  module.def("black_and_white", [](nb::handle image) {
    return nb::make_tuple(array_of(black_and_white(copy_image(view_of(image)))), threshold_notice);
  });
  module.def("drawn_labels", [](nb::handle rgba) {
    const Image labels =
        apply_reading_rules({copy_image(view_of(rgba)), {.alpha_channel = 3}}, {.labels = true})
            .image;
    return nb::make_tuple(array_of(labels), array_shape(labels.shape(), labels.channels()).axes,
                          mask_array(labels));
  });
  module.def("reoriented", [](nb::handle other, nb::handle image) -> nb::object {
    const std::optional<Image> copy =
        reoriented(view_of(other), geometry_of(other), view_of(image).shape, geometry_of(image));
    if (!copy) return nb::none();
    return nb::make_tuple(array_of(*copy), array_shape(copy->shape(), copy->channels()).axes,
                          mask_array(*copy));
  });
  module.def("nested_mask", [](nb::handle mask, nb::handle image) -> nb::object {
    Image marks = nonzero_mask(view_of(mask));
    marks.geometry = geometry_of(mask);
    const auto copy =
        on_nested_grid(marks, {view_of(image).shape, geometry_of(image)}, fitting_mask);
    return copy ? array_of(*copy) : nb::none();
  });
  module.def("placement_difference", [](nb::handle image, nb::handle other) {
    return placement_difference(view_of(image).shape, geometry_of(image), geometry_of(other));
  });
  module.def("middle_slices", [](nb::handle image) {
    return array_of(middle_slices(view_of(image), geometry_of(image)));
  });
});

}  // namespace
}  // namespace isopleth::python
