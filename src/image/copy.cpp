#include "image/copy.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

namespace isopleth {
namespace {

struct CopyAxis {
  std::int64_t length;
  std::ptrdiff_t from;
  std::ptrdiff_t to;
};
using CopyAxes = std::array<CopyAxis, 5>;

// With the size known at compile time, each memcpy is a move or two.
template <std::size_t Size>
void copy_items(const std::byte* from, std::byte* to, CopyAxis axis) {
  for (std::int64_t i = 0; i < axis.length; ++i) {
    std::memcpy(to + i * axis.to, from + i * axis.from, Size);
  }
}

void copy_line(const std::byte* from, std::byte* to, CopyAxis axis, std::size_t item_size) {
  switch (item_size) {
    case 1:
      return copy_items<1>(from, to, axis);
    case 2:
      return copy_items<2>(from, to, axis);
    case 3:
      return copy_items<3>(from, to, axis);
    case 4:
      return copy_items<4>(from, to, axis);
    case 8:
      return copy_items<8>(from, to, axis);
    default:
      for (std::int64_t i = 0; i < axis.length; ++i) {
        std::memcpy(to + i * axis.to, from + i * axis.from, item_size);
      }
  }
}

void copy_axes(const std::byte* from, std::byte* to, const CopyAxes& axes, int level,
               std::size_t item_size) {
  const CopyAxis axis = axes[level];
  if (level == 0) return copy_line(from, to, axis, item_size);
  for (std::int64_t i = 0; i < axis.length; ++i) {
    copy_axes(from + i * axis.from, to + i * axis.to, axes, level - 1, item_size);
  }
}

}  // namespace

void copy_pixels(const void* from, const Strides& from_strides, void* to, const Strides& to_strides,
                 const Shape& shape, int channels, std::size_t value_size) {
  if (shape.pixels() == 0) return;
  CopyAxes axes{{{channels, from_strides.channel, to_strides.channel},
                 {shape.width, from_strides.x, to_strides.x},
                 {shape.height, from_strides.y, to_strides.y},
                 {shape.depth, from_strides.z, to_strides.z},
                 {shape.frames, from_strides.frame, to_strides.frame}}};
  // Axes that are dense on both sides become part of the item.
  auto item_size = static_cast<std::ptrdiff_t>(value_size);
  for (CopyAxis& axis : axes) {
    if (axis.from != item_size || axis.to != item_size) continue;
    item_size *= axis.length;
    axis.length = 1;
  }
  // Walk the source in memory order, but keep very short axes out of the inner loop.
  const auto rank = [](const CopyAxis& axis) {
    return std::tuple(axis.length == 1, axis.length <= 4, std::abs(axis.from));
  };
  std::ranges::sort(axes, {}, rank);
  const auto used = std::ranges::count_if(axes, [](const CopyAxis& a) { return a.length > 1; });
  copy_axes(static_cast<const std::byte*>(from), static_cast<std::byte*>(to), axes,
            std::max(0, static_cast<int>(used) - 1), item_size);
}

bool is_dense(const Strides& strides, const Shape& shape, int channels, std::size_t value_size) {
  const Strides dense = Strides::dense(shape, channels, value_size);
  return (channels == 1 || strides.channel == dense.channel) &&
         (shape.width == 1 || strides.x == dense.x) &&
         (shape.height == 1 || strides.y == dense.y) &&
         (shape.depth == 1 || strides.z == dense.z) &&
         (shape.frames == 1 || strides.frame == dense.frame);
}

Image copy_image(const ImageView& view) {
  Image image(view.type, view.shape, view.channels);
  copy_pixels(view.data, view.strides, image.bytes().data(), image.view().strides, view.shape,
              view.channels, size_of(view.type));
  if (view.mask.data != nullptr) {
    copy_pixels(view.mask.data, view.mask.strides, image.ensure_mask().data(),
                Strides::dense(view.shape, 1, 1), view.shape, 1, 1);
  }
  image.nodata = view.nodata;
  return image;
}

}  // namespace isopleth
