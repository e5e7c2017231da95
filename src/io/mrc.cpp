// MRC2014 and CCP4 maps, the formats of electron microscopy, with IMOD's additions.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "image/affine.hpp"
#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"
#include "io/resolution.hpp"
#include "io/voxels.hpp"

namespace isopleth {
namespace {

/// The header as words of four bytes.
struct MrcHeader {
  static constexpr std::size_t size = 1024;
  /// Fields with three words have one for each axis.
  enum Word : std::size_t {
    lengths = 0,
    mode = 3,
    starts = 4,
    cell_samples = 7,
    cell_lengths = 10,
    cell_angles = 13,
    axis_order = 16,
    lowest = 19,
    highest = 20,
    space_group = 22,
    extension_size = 23,
    version = 27,
    imod_stamp = 38,
    imod_flags = 39,
    origin = 49,
    stamp = 52
  };

  std::int64_t integer(Word word, std::size_t axis = 0) const {
    return static_cast<std::int32_t>(number_at(bytes, 4 * (word + axis), 4, order));
  }
  double real(Word word, std::size_t axis = 0) const {
    return float_at(bytes, 4 * (word + axis), order);
  }
  /// The axis of the world, from 0, along which columns, rows and sections follow each other.
  std::optional<std::array<int, 3>> world_axes() const {
    std::array<int, 3> axes{};
    for (int i = 0; i < 3; ++i)
      axes[i] = std::clamp<std::int64_t>(integer(axis_order, i), 0, 4) - 1;
    return std::ranges::is_permutation(axes, std::array{0, 1, 2}) ? std::optional(axes)
                                                                  : std::nullopt;
  }

  std::string_view bytes;
  std::endian order;
};

enum MrcMode {
  mrc_bytes = 0,
  mrc_shorts = 1,
  mrc_floats = 2,
  mrc_complex_shorts = 3,
  mrc_complex_floats = 4,
  mrc_unsigned_shorts = 6,
  mrc_halves = 12,
  mrc_rgb = 16,
  mrc_nibbles = 101
};

// Files from before 2000 have no stamp, and many later ones state the wrong byte order.
std::optional<MrcHeader> find_mrc_header(std::string_view head) {
  constexpr std::size_t stamp_at = 4 * MrcHeader::stamp;
  constexpr std::int64_t longest_side = 1 << 20;
  if (head.size() < stamp_at + 4) return std::nullopt;
  const MrcHeader readings[] = {{head, std::endian::little}, {head, std::endian::big}};
  for (const bool stamped : {false, true}) {
    for (const MrcHeader& header : readings) {
      const auto [least, most] =
          std::minmax({header.integer(MrcHeader::lengths, 0), header.integer(MrcHeader::lengths, 1),
                       header.integer(MrcHeader::lengths, 2)});
      const std::int64_t mode = header.integer(MrcHeader::mode);
      if (least < 1 || mode < 0 || mode > mrc_nibbles) continue;
      if (stamped ? head.substr(stamp_at, 3) == "MAP" : most < longest_side && header.world_axes())
        return header;
    }
  }
  return std::nullopt;
}

// The standard has signed bytes, but IMOD wrote unsigned ones for decades.
PixelType mrc_byte_type(const MrcHeader& header, std::vector<std::string>& notices) {
  constexpr std::int64_t imod = 1146047817;
  constexpr std::int64_t first_version = 20140;
  if (header.integer(MrcHeader::imod_stamp) == imod)
    return (header.integer(MrcHeader::imod_flags) & 1) != 0 ? PixelType::int8 : PixelType::uint8;
  const double lowest = header.real(MrcHeader::lowest);
  const double highest = header.real(MrcHeader::highest);
  if (lowest >= 0 && highest > INT8_MAX) return PixelType::uint8;
  if (!(lowest < highest) && header.integer(MrcHeader::version) < first_version)
    notices.emplace_back("its header does not say whether its bytes are signed; they are taken so");
  return PixelType::int8;
}

VoxelArray mrc_array(const MrcHeader& header, std::vector<std::string>& notices) {
  VoxelArray array{
      .shape = {1, header.integer(MrcHeader::lengths, 2), header.integer(MrcHeader::lengths, 1),
                header.integer(MrcHeader::lengths, 0)},
      .swapped = header.order != std::endian::native};
  switch (const std::int64_t mode = header.integer(MrcHeader::mode)) {
    case mrc_bytes:
      array.type = mrc_byte_type(header, notices);
      break;
    case mrc_shorts:
      array.type = PixelType::int16;
      break;
    case mrc_floats:
      array.type = PixelType::float32;
      break;
    case mrc_unsigned_shorts:
    case mrc_halves:
      array.type = PixelType::uint16;
      break;
    case mrc_rgb:
      array.channels = 3;
      break;
    case mrc_nibbles:
      array.shape.width = (array.shape.width + 1) / 2;
      break;
    case mrc_complex_shorts:
    case mrc_complex_floats:
      throw Error("its values are complex; save their magnitude");
    default:
      throw Error(fmt::format("its MRC mode {} cannot be read", mode));
  }
  const std::int64_t extension = header.integer(MrcHeader::extension_size);
  if (extension < 0) throw Error("the file is corrupt: its extended header has a negative size");
  array.skip = MrcHeader::size + extension;
  constexpr std::int64_t first_group_of_stacks = 401;
  const std::int64_t depth = header.integer(MrcHeader::cell_samples, 2);
  if (header.integer(MrcHeader::space_group) >= first_group_of_stacks && depth > 0 &&
      array.shape.depth % depth == 0) {
    array.shape.frames = std::exchange(array.shape.depth, depth) / depth;
  }
  return array;
}

// Each row starts on a new byte, with its lower half.
Image unpack_nibbles(const Image& packed, std::int64_t width) {
  Shape shape = packed.shape();
  const std::int64_t row_size = std::exchange(shape.width, width);
  Image image = allocate_claimed(PixelType::uint8, shape, 1);
  const std::uint8_t* from = packed.values<std::uint8_t>().data();
  std::uint8_t* to = image.values<std::uint8_t>().data();
  for (std::int64_t row = 0; row < shape.pixels() / width; ++row, from += row_size) {
    for (std::int64_t x = 0; x < width; ++x) *to++ = from[x / 2] >> (x % 2 * 4) & 15;
  }
  return image;
}

// The world is taken as ITK takes it, so that a viewer lays the labels on the map.
Geometry mrc_geometry(const MrcHeader& header, const Shape& shape,
                      std::vector<std::string>& notices) {
  constexpr std::array upright{0, 1, 2};
  const std::array<int, 3> axes = header.world_axes().value_or(upright);
  Vector3 steps;
  Vector3 origin;
  Vector3 start;
  for (int i = 0; i < 3; ++i) {
    const double angle = header.real(MrcHeader::cell_angles, i);
    if (angle > 0 && std::abs(angle - 90) > 1e-3) {
      notices.emplace_back("its unit cell is oblique, so its sizes and its place are not read");
      return {};
    }
    const std::int64_t samples = header.integer(MrcHeader::cell_samples, axes[i]);
    steps[i] = samples > 0 ? header.real(MrcHeader::cell_lengths, axes[i]) / samples : 0;
    origin[i] = header.real(MrcHeader::origin, i);
    start[axes[i]] = header.integer(MrcHeader::starts, i) * steps[i];
  }
  const auto is_size = [](double step) { return std::isnormal(step) && step > 0; };
  if (!is_size(steps[0]) || !is_size(steps[1])) return {};
  Geometry geometry{{{shape.depth > 1 ? steps[2] : 1, steps[1], steps[0]}}, "angstrom"};
  // The images of a stack, such as a tilt series, share a cell that is one section thick.
  const bool stack = shape.depth > 1 && header.integer(MrcHeader::space_group) == 0 &&
                     header.integer(MrcHeader::cell_samples, 2) == 1;
  if (stack || !is_size(steps[2])) {
    guess_z_spacing(geometry, shape.depth > 1);
    return geometry;
  }
  // Microscopists give an origin, and crystallographers the number of the first voxel.
  if (origin == Vector3{}) origin = start;
  if (origin == Vector3{} && axes == upright) return geometry;
  Affine affine = affine_from({}, {}, {}, origin);
  for (int i = 0; i < 3; ++i) affine[axes[i]][i] = steps[i];
  if (is_placement(affine)) geometry.affine = scale_world(affine, lps_signs);
  return geometry;
}

}  // namespace

bool is_mrc(std::string_view head) {
  return find_mrc_header(head).has_value();
}

StoredImage decode_mrc(const InputFile& file, const ReadOptions&) {
  const std::string bytes = unpacked_head(file, MrcHeader::size);
  const MrcHeader header = find_mrc_header(bytes).value();
  StoredImage stored;
  VoxelArray array = mrc_array(header, stored.notices);
  array.packing = packing_of(file);
  Image& image = stored.image = read_voxels(file, array);
  const std::int64_t mode = header.integer(MrcHeader::mode);
  if (mode == mrc_halves) image = floats_from_halves(image);
  if (mode == mrc_nibbles) image = unpack_nibbles(image, header.integer(MrcHeader::lengths));
  image.geometry = mrc_geometry(header, image.shape(), stored.notices);
  return stored;
}

}  // namespace isopleth
