#include "io/orientation.hpp"

#include <algorithm>

#include "image/copy.hpp"
#include "image/driver.hpp"
#include "image/tile.hpp"
#include "io/bytes.hpp"

namespace isopleth {
namespace {

bool swaps_axes(int orientation) {
  return orientation >= 5 && orientation <= 8;
}

// Whether the upright image's columns, or rows, run against the stored order.
bool reverses_columns(int orientation) {
  return orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
}

bool reverses_rows(int orientation) {
  return orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
}

// `shape` is that of the upright image.
void copy_upright(const void* stored, void* upright, const Shape& shape, std::size_t pixel_size,
                  int orientation, int threads) {
  const Strides to = Strides::dense(shape, 1, pixel_size);
  Strides from = to;
  if (swaps_axes(orientation)) {
    from.x = to.x * shape.height;
    from.y = to.x;
  }
  const auto* origin = static_cast<const std::byte*>(stored);
  if (reverses_columns(orientation)) {
    origin += (shape.width - 1) * from.x;
    from.x = -from.x;
  }
  if (reverses_rows(orientation)) {
    origin += (shape.height - 1) * from.y;
    from.y = -from.y;
  }
  // Square by square, so that both sides of a transposition stay in the cache.
  constexpr std::int64_t side = 128;
  const std::int64_t bands = divide_up(shape.height, side);
  const std::int64_t tasks = bands * shape.depth * shape.frames;
  run_tasks(tasks, worker_count(threads, tasks), [&](std::int64_t task, int) {
    const std::int64_t plane = task / bands * to.z;
    const std::int64_t y = task % bands * side;
    for (std::int64_t x = 0; x < shape.width; x += side) {
      const Shape square{.height = std::min(side, shape.height - y),
                         .width = std::min(side, shape.width - x)};
      copy_pixels(origin + plane + y * from.y + x * from.x, from,
                  static_cast<std::byte*>(upright) + plane + y * to.y + x * to.x, to, square, 1,
                  pixel_size);
    }
  });
}

}  // namespace

int exif_orientation(std::string_view exif) {
  constexpr std::string_view prefix("Exif\0\0", 6);
  constexpr std::uint32_t orientation_tag = 274;
  constexpr std::uint32_t long_type = 4;
  constexpr std::size_t entry_size = 12;
  if (exif.starts_with(prefix)) exif.remove_prefix(prefix.size());
  const std::endian order = exif.starts_with("MM") ? std::endian::big : std::endian::little;
  const auto number = [&](std::size_t offset, std::size_t size) {
    return offset + size <= exif.size() ? number_at(exif, offset, size, order) : 0;
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * entry_size;
    if (number(entry, 2) != orientation_tag) continue;
    const std::uint32_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    if (value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return 1;
}

Shape upright_shape(Shape stored, int orientation) {
  if (swaps_axes(orientation)) std::swap(stored.height, stored.width);
  return stored;
}

Box stored_box(Box box, const Shape& upright, int orientation) {
  if (reverses_columns(orientation)) box.x = upright.width - box.x - box.width;
  if (reverses_rows(orientation)) box.y = upright.height - box.y - box.height;
  if (swaps_axes(orientation)) {
    std::swap(box.y, box.x);
    std::swap(box.height, box.width);
  }
  return box;
}

Image turn_upright(const Image& stored, int orientation, int threads) {
  if (orientation < 2 || orientation > 8) return stored;
  const Shape shape = upright_shape(stored.shape(), orientation);
  Image upright(stored.type(), shape, stored.channels());
  upright.nodata = stored.nodata;
  upright.channel_names = stored.channel_names;
  upright.geometry = stored.geometry;
  if (auto& spacing = upright.geometry.spacing; spacing && swaps_axes(orientation)) {
    std::swap((*spacing)[1], (*spacing)[2]);
  }
  copy_upright(stored.bytes().data(), upright.bytes().data(), shape,
               stored.channels() * size_of(stored.type()), orientation, threads);
  if (!stored.mask().empty()) {
    copy_upright(stored.mask().data(), upright.ensure_mask().data(), shape, 1, orientation,
                 threads);
  }
  return upright;
}

}  // namespace isopleth
