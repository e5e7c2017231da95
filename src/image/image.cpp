#include <array>
#include <cstring>

#include "image/describe.hpp"
#include "image/pixel_type.hpp"
#include "image/tile.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

std::string_view name_of(PixelType type) {
  constexpr std::array names{"bool",  "uint8",  "int8",  "uint16",  "int16",  "uint32",
                             "int32", "uint64", "int64", "float32", "float64"};
  return names.at(static_cast<std::size_t>(type));
}

std::size_t size_of(PixelType type) {
  return visit_type(type, [](auto value) { return sizeof(value); });
}

Strides Strides::dense(const Shape& shape, int channels, std::size_t value_size) {
  Strides strides;
  strides.channel = static_cast<std::ptrdiff_t>(value_size);
  strides.x = strides.channel * channels;
  strides.y = strides.x * shape.width;
  strides.z = strides.y * shape.height;
  strides.frame = strides.z * shape.depth;
  return strides;
}

Image::Image(PixelType type, const Shape& shape, int channels)
    : type_(type), shape_(shape), channels_(channels), pixels_(allocate_buffer(byte_count())) {}

std::span<const std::uint8_t> Image::mask() const {
  if (!mask_) return {};
  return {reinterpret_cast<const std::uint8_t*>(mask_.get()), std::size_t(shape_.pixels())};
}

std::span<std::uint8_t> Image::ensure_mask() {
  const auto count = static_cast<std::size_t>(shape_.pixels());
  if (!mask_) {
    mask_ = allocate_buffer(count);
    std::memset(mask_.get(), 1, count);
  }
  return {reinterpret_cast<std::uint8_t*>(mask_.get()), count};
}

ImageView Image::view() const {
  return {pixels_.get(),
          type_,
          shape_,
          channels_,
          Strides::dense(shape_, channels_, size_of(type_)),
          MaskView::dense(mask().data(), shape_),
          nodata};
}

ArrayShape array_shape(const Shape& shape, int channels) {
  ArrayShape array;
  const auto add = [&](char axis, std::int64_t length, bool present) {
    if (!present) return;
    array.lengths.push_back(length);
    array.axes += axis;
  };
  add('t', shape.frames, shape.frames != 1);
  add('z', shape.depth, shape.depth != 1);
  add('y', shape.height, true);
  add('x', shape.width, true);
  add('c', channels, channels != 1);
  return array;
}

std::string describe(const Shape& shape, int channels) {
  std::string text;
  for (const std::int64_t length : array_shape(shape, channels).lengths) {
    text += (text.empty() ? "" : " x ") + std::to_string(length);
  }
  return text;
}

}  // namespace isopleth
