// NumPy's .npy files. The header is a Python dictionary, which is only searched, never evaluated.

#include <fmt/format.h>

#include <algorithm>

#include "image/copy.hpp"
#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/text.hpp"
#include "io/voxels.hpp"

namespace isopleth {
namespace {

struct NpyHeader {
  /// With one axis of channels, the last, if there are five.
  VoxelArray array;
  std::size_t axes = 0;
  bool halves = false;
  bool fortran_order = false;
};

void set_npy_type(std::string_view description, NpyHeader& header) {
  using enum PixelType;
  constexpr std::pair<std::string_view, PixelType> types[] = {
      {"b1", boolean}, {"u1", uint8},  {"i1", int8},    {"u2", uint16},
      {"i2", int16},   {"u4", uint32}, {"i4", int32},   {"u8", uint64},
      {"i8", int64},   {"f2", uint16}, {"f4", float32}, {"f8", float64}};
  const std::string_view code = description.substr(std::min<std::size_t>(1, description.size()));
  const auto* type = std::ranges::find(types, code, &std::pair<std::string_view, PixelType>::first);
  if (code.starts_with('O'))
    throw Error("it holds pickled Python objects, which are never read; save a plain array");
  if (code.starts_with('c')) throw Error("its values are complex; save their magnitude");
  if (type == std::end(types))
    throw Error("its values are not booleans, integers or floats of up to 64 bits");
  header.array.type = type->second;
  header.array.swapped = description[0] == (std::endian::native == std::endian::big ? '<' : '>');
  header.halves = code == "f2";
}

// The last axis is too short for a row if it can be gray, RGB or RGBA.
bool is_npy_channel_count(std::int64_t length) {
  return length == 1 || length == 3 || length == 4;
}

NpyHeader parse_npy_header(std::string_view head) {
  constexpr std::size_t version_at = 6;
  constexpr std::size_t length_at = 8;
  const std::uint32_t version = number_at(head, version_at, 1);
  if (version < 1 || version > 3)
    throw Error(fmt::format("its .npy version {} cannot be read", version));
  const std::size_t start = length_at + (version == 1 ? 2 : 4);
  NpyHeader header;
  header.array.offset = start + std::uint64_t{number_at(head, length_at, start - length_at)};
  std::string text(head.substr(start, header.array.offset - start));
  // Python 2 put an L after long integers.
  std::erase_if(text, [](char c) { return c == ' ' || c == '\'' || c == '"' || c == 'L'; });
  if (text.find('}') == std::string::npos && header.array.offset > head.size() &&
      text.find("descr:[") == std::string::npos) {
    throw_truncated();
  }
  set_npy_type(text_between(text, "descr:", ",}"), header);
  const std::string_view order = text_between(text, "fortran_order:", ",}");
  if (order != "True" && order != "False")
    throw Error("the file is corrupt: its header has no fortran_order");
  header.fortran_order = order == "True";

  std::vector<std::int64_t> lengths;
  for (const std::string_view word : split_at(text_between(text, "shape:(", ")"), ","))
    lengths.push_back(header_number<std::int64_t>(word, "shape"));
  header.axes = lengths.size();
  if (header.axes < 2 || header.axes > 5)
    throw Error(fmt::format("its array has {} axes; an image has 2 to 5", header.axes));
  if (header.axes == 5 || (header.axes > 2 && is_npy_channel_count(lengths.back()))) {
    header.array.channels = std::clamp<std::int64_t>(lengths.back(), 0, INT32_MAX);
    lengths.pop_back();
  }
  lengths.insert(lengths.begin(), 4 - lengths.size(), 1);
  header.array.shape = {lengths[0], lengths[1], lengths[2], lengths[3]};
  return header;
}

// The first axis runs fastest.
Image from_fortran_order(const Image& stored) {
  Image image = image_like(stored, stored.type(), stored.channels());
  const Shape& shape = stored.shape();
  Strides from{.frame = static_cast<std::ptrdiff_t>(size_of(stored.type()))};
  from.z = from.frame * shape.frames;
  from.y = from.z * shape.depth;
  from.x = from.y * shape.height;
  from.channel = from.x * shape.width;
  copy_pixels(stored.bytes().data(), from, image.bytes().data(), image.view().strides, shape,
              image.channels(), from.frame);
  return image;
}

}  // namespace

bool is_npy_image(std::string_view head) {
  if (!head.starts_with(npy_signature)) return false;
  try {
    parse_npy_header(head);
    return true;
  } catch (const Error&) {
    return false;
  }
}

StoredImage decode_npy(const InputFile& file, const ReadOptions& options) {
  constexpr std::uint64_t longest_header = 1 << 16;
  const NpyHeader header = parse_npy_header(file.head(longest_header));
  const VoxelArray& array = header.array;
  if (options.axes.empty() && !is_npy_channel_count(array.channels))
    throw Error("its array has 5 axes; name them with --axes, such as tczyx");
  StoredImage stored{read_voxels(file, array)};
  Image& image = stored.image;
  if (header.fortran_order) image = from_fortran_order(image);
  if (header.halves) image = floats_from_halves(image);
  // An array has no pages of its own, so --page counts those that the axes give.
  image =
      with_axes(image, map_axes(options.axes, array.shape, array.channels, axis_letters, false));
  stored.axis_map = AxisMap{};
  stored.meaning.keeps_channels = options.axes.find('c') != std::string::npos;
  return stored;
}

}  // namespace isopleth
