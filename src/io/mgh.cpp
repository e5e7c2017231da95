// FreeSurfer's MGH format, which is an MGZ when gzipped. All its numbers are big-endian.

#include <fmt/core.h>

#include "image/affine.hpp"
#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/voxels.hpp"

namespace isopleth {
namespace {

constexpr std::size_t mgh_header_size = 284;
constexpr std::size_t mgh_lengths_at = 4;
constexpr std::size_t mgh_type_at = 20;
constexpr std::size_t mgh_placed_at = 28;
// Three voxel sizes, the direction of each axis, and the center of the volume.
constexpr std::size_t mgh_floats_at = 30;

std::int64_t mgh_integer(std::string_view header, std::size_t offset) {
  return static_cast<std::int32_t>(number_at(header, offset, 4, std::endian::big));
}

PixelType mgh_type(std::int64_t code) {
  using enum PixelType;
  constexpr std::pair<int, PixelType> types[] = {
      {0, uint8}, {1, int32}, {3, float32}, {4, int16}, {10, uint16}};
  for (const auto& [known, type] : types) {
    if (code == known) return type;
  }
  throw Error(fmt::format("its MGH data type {} cannot be read", code));
}

Geometry mgh_geometry(std::string_view header, const Shape& shape) {
  if (static_cast<std::int16_t>(number_at(header, mgh_placed_at, 2, std::endian::big)) <= 0)
    return {};
  const auto vector = [&](std::size_t index) {
    Vector3 values;
    for (std::size_t i = 0; i < 3; ++i)
      values[i] = float_at(header, mgh_floats_at + 4 * (3 * index + i), std::endian::big);
    return values;
  };
  const Vector3 sizes = vector(0);
  const Vector3 x = sizes[0] * vector(1);
  const Vector3 y = sizes[1] * vector(2);
  const Vector3 z = sizes[2] * vector(3);
  const Vector3 to_center = 0.5 * (shape.width * x + shape.height * y + shape.depth * z);
  const Affine affine = affine_from(x, y, z, vector(4) - to_center);
  if (!is_placement(affine)) return {};
  return {.spacing = {{shape.depth > 1 ? std::abs(sizes[2]) : 1, std::abs(sizes[1]),
                       std::abs(sizes[0])}},
          .unit = "mm",
          .affine = affine};
}

}  // namespace

bool is_mgh(std::string_view head) {
  constexpr std::int64_t version = 1;
  constexpr std::uint64_t highest_type = 12;
  return head.size() >= mgh_placed_at && mgh_integer(head, 0) == version &&
         mgh_integer(head, mgh_lengths_at) > 0 &&
         static_cast<std::uint64_t>(mgh_integer(head, mgh_type_at)) <= highest_type;
}

StoredImage decode_mgh(const InputFile& file, const ReadOptions&) {
  const std::string header = unpacked_head(file, mgh_header_size);
  const auto length = [&](std::size_t axis) {
    return mgh_integer(header, mgh_lengths_at + 4 * axis);
  };
  StoredImage stored{read_voxels(file, {.type = mgh_type(mgh_integer(header, mgh_type_at)),
                                        .shape = {length(3), length(2), length(1), length(0)},
                                        .swapped = std::endian::native != std::endian::big,
                                        .packing = packing_of(file),
                                        .skip = mgh_header_size})};
  stored.image.geometry = mgh_geometry(header, stored.image.shape());
  return stored;
}

}  // namespace isopleth
