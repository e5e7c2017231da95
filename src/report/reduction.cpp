#include "report/reduction.hpp"

#include <algorithm>
#include <cstring>

#include "image/divide_up.hpp"

namespace isopleth {

Reduction::Reduction(const Layout& layout, const Geometry& geometry, std::int64_t most_pixels) {
  const Shape& full = layout.shape;
  Shape shape{1, full.depth, full.height, full.width};
  while (shape.pixels() > most_pixels) {
    // A volume of a few large slices keeps them all.
    if (shape.depth > std::max(shape.height, shape.width)) {
      ++steps_[0];
    } else {
      steps_[2] = ++steps_[1];
    }
    shape = {1, divide_up(full.depth, steps_[0]), divide_up(full.height, steps_[1]),
             divide_up(full.width, steps_[2])};
  }
  image_ = Image(layout.type, shape, layout.channels);
  image_.ensure_mask();
  auto& spacing = image_.geometry.spacing = geometry.spacing.value_or(std::array{1.0, 1.0, 1.0});
  for (int axis = 0; axis < 3; ++axis) (*spacing)[axis] *= static_cast<double>(steps_[axis]);
}

void Reduction::add(const Tile& tile) {
  const Box& box = tile.box;
  if (box.frame != 0) return;
  const Box kept{.height = image_.shape().height, .width = image_.shape().width};
  const std::size_t size = tile.channels * size_of(tile.type);
  std::byte* pixels = image_.bytes().data();
  std::uint8_t* mask = image_.ensure_mask().data();
  const auto [z_step, y_step, x_step] = steps_;
  for (std::int64_t z = divide_up(box.z, z_step); z * z_step < box.z + box.depth; ++z) {
    for (std::int64_t y = divide_up(box.y, y_step); y * y_step < box.y + box.height; ++y) {
      for (std::int64_t x = divide_up(box.x, x_step); x * x_step < box.x + box.width; ++x) {
        const std::size_t from = box.index(z * z_step, y * y_step, x * x_step);
        std::memcpy(pixels + kept.index(z, y, x) * size, tile.values<std::byte>() + from * size,
                    size);
        if (tile.valid != nullptr) mask[kept.index(z, y, x)] = tile.valid[from];
      }
    }
  }
}

}  // namespace isopleth
