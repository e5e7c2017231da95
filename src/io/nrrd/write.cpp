#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "io/codecs.hpp"
#include "io/nrrd/header.hpp"
#include "io/resolution.hpp"
#include "io/voxels.hpp"

namespace isopleth {
namespace {

// ITK wants as many coordinates as there are axes, so a plane that lies askew gets a third axis.
int nrrd_space_axes(const Shape& shape, const Geometry& geometry) {
  if (shape.depth > 1 || shape.frames > 1) return 3;
  if (!geometry.affine) return 2;
  const bool flat = (*geometry.affine)[2] == std::array{0.0, 0.0, 1.0, 0.0};
  return flat && geometry.nrrd_space.empty() && geometry.unit.empty() ? 2 : 3;
}

std::string nrrd_units(const Geometry& geometry, int space_axes, bool timed) {
  std::string text;
  for (int i = 0; i < space_axes; ++i) text += fmt::format(" \"{}\"", geometry.unit);
  if (timed) text += geometry.frame_interval ? " \"s\"" : " \"\"";
  return text;
}

std::string nrrd_placement(const ImageView& image, const Geometry& geometry, int space_axes) {
  const bool timed = image.shape.frames > 1;
  const NrrdSpace* space = std::ranges::find(nrrd_spaces, geometry.nrrd_space, &NrrdSpace::name);
  // ITK takes every space with time for the first.
  if (space == std::end(nrrd_spaces) || timed) space = nrrd_spaces;
  const Affine affine = scale_world(*geometry.affine, space->signs);
  const auto vector = [&](int column) {
    const Vector3 point = affine_column(affine, column);
    return fmt::format(" ({}{})", fmt::join(point.begin(), point.begin() + space_axes, ","),
                       timed ? ",0" : "");
  };
  std::string text = space_axes == 2
                         ? "space dimension: 2"
                         : fmt::format("space: {}{}", space->name, timed ? "-time" : "");
  text += image.channels > 1 ? "\nspace directions: none" : "\nspace directions:";
  for (int axis = 0; axis < space_axes; ++axis) text += vector(axis);
  if (timed) text += fmt::format(" (0,0,0,{})", geometry.frame_interval.value_or(1));
  text += fmt::format("\nspace origin:{}\n", vector(3));
  if (!millimeters_per_unit(geometry)) return text;
  return text + fmt::format("space units:{}\n", nrrd_units(geometry, space_axes, timed));
}

std::string nrrd_spacings(const ImageView& image, const Geometry& geometry, int space_axes) {
  const bool timed = image.shape.frames > 1;
  std::string text = image.channels > 1 ? "spacings: nan" : "spacings:";
  for (int i = 0; i < space_axes; ++i) text += fmt::format(" {}", (*geometry.spacing)[2 - i]);
  if (timed) text += fmt::format(" {}", geometry.frame_interval.value_or(1));
  if (!millimeters_per_unit(geometry)) return text + '\n';
  return text + fmt::format("\nunits:{}{}\n", image.channels > 1 ? " \"\"" : "",
                            nrrd_units(geometry, space_axes, timed));
}

}  // namespace

void encode_nrrd(StagedFile& file, const ImageView& image, const Geometry& geometry,
                 const WriteOptions& options) {
  std::vector<std::int64_t> sizes;
  std::vector<std::string_view> kinds;
  const auto add_axis = [&](std::int64_t size, std::string_view kind) {
    sizes.push_back(size);
    kinds.push_back(kind);
  };
  const int space_axes = nrrd_space_axes(image.shape, geometry);
  const bool rgb = image.channels == 3 && image.type == PixelType::uint8;
  if (image.channels > 1) add_axis(image.channels, rgb ? "RGB-color" : "vector");
  add_axis(image.shape.width, "domain");
  add_axis(image.shape.height, "domain");
  if (space_axes == 3) add_axis(image.shape.depth, "domain");
  if (image.shape.frames > 1) add_axis(image.shape.frames, "time");
  file.append(fmt::format(
      "NRRD0004\ntype: {}\ndimension: {}\nsizes: {}\nkinds: {}\n{}endian: {}\nencoding: gzip\n\n",
      c_type_name(image.type), sizes.size(), fmt::join(sizes, " "), fmt::join(kinds, " "),
      geometry.affine    ? nrrd_placement(image, geometry, space_axes)
      : geometry.spacing ? nrrd_spacings(image, geometry, space_axes)
                         : "",
      std::endian::native == std::endian::big ? "big" : "little"));
  write_voxels(file, "", image, {.gzip = true, .threads = options.threads});
}

}  // namespace isopleth
