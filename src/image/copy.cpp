#include "image/copy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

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

// A square of 16 bytes a side, in registers: each round interleaves the upper rows with the lower.
template <class Item, std::size_t... Lane>
void transpose_square(const std::byte* from, std::ptrdiff_t from_step, std::byte* to,
                      std::ptrdiff_t to_step, std::index_sequence<Lane...>) {
  constexpr std::size_t side = sizeof...(Lane);
  using Row [[gnu::vector_size(16)]] = Item;
  Row rows[side];
  (std::memcpy(&rows[Lane], from + std::ptrdiff_t{Lane} * from_step, sizeof(Row)), ...);
#pragma GCC unroll 4
  for (std::size_t round = 1; round < side; round *= 2) {
    const Row before[] = {rows[Lane]...};
#pragma GCC unroll 8
    for (std::size_t i = 0; i < side / 2; ++i) {
      const Row upper = before[i];
      const Row lower = before[i + side / 2];
      rows[2 * i] = __builtin_shufflevector(upper, lower, (Lane / 2 + Lane % 2 * side)...);
      rows[2 * i + 1] =
          __builtin_shufflevector(upper, lower, (side / 2 + Lane / 2 + Lane % 2 * side)...);
    }
  }
  (std::memcpy(to + std::ptrdiff_t{Lane} * to_step, &rows[Lane], sizeof(Row)), ...);
}

// The source is dense along `along`, and the target along `across`. Both are a square long or more.
template <class Item>
void transpose_plane(const std::byte* from, std::byte* to, CopyAxis along, CopyAxis across) {
  constexpr std::int64_t side = 16 / sizeof(Item);
  // The last square of each direction overlaps the one before.
  for (std::int64_t next_row = 0; next_row < across.length; next_row += side) {
    const std::int64_t row = std::min(next_row, across.length - side);
    for (std::int64_t next = 0; next < along.length; next += side) {
      const std::int64_t place = std::min(next, along.length - side);
      transpose_square<Item>(from + row * across.from + place * along.from, across.from,
                             to + row * across.to + place * along.to, along.to,
                             std::make_index_sequence<side>());
    }
  }
}

bool is_transposition(CopyAxis along, CopyAxis across, std::ptrdiff_t item_size) {
  return item_size <= 8 && 8 % item_size == 0 && along.from == item_size &&
         across.to == item_size && std::min(along.length, across.length) * item_size >= 16;
}

void copy_axes(const std::byte* from, std::byte* to, const CopyAxes& axes, int level,
               std::ptrdiff_t item_size) {
  const CopyAxis axis = axes[level];
  if (level == 0) return copy_line(from, to, axis, item_size);
  if (level == 1 && is_transposition(axes[0], axis, item_size)) {
    constexpr std::array by_size{transpose_plane<std::uint8_t>, transpose_plane<std::uint16_t>,
                                 transpose_plane<std::uint32_t>, transpose_plane<std::uint64_t>};
    return by_size[std::countr_zero<std::size_t>(item_size)](from, to, axes[0], axis);
  }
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
  for (std::size_t i = 2; i < axes.size(); ++i) {
    if (is_transposition(axes[0], axes[i], item_size)) std::swap(axes[1], axes[i]);
  }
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
