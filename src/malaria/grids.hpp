#pragma once

// Making the small grids on which smears are examined.

#include "grid/grid.hpp"

namespace isopleth::smear {

/// For the steps on reduced grids, which are too short to share out.
inline const Execution one_thread{.threads = 1};

template <class T>
Grid<T> cut_out(const Grid<T>& grid, const Box& box) {
  Grid<T> part({.height = box.height, .width = box.width});
  for (std::int64_t y = 0; y < box.height; ++y)
    std::copy_n(grid.row(box.y + y) + box.x, box.width, part.row(y));
  return part;
}

/// `value(index)` for each pixel.
template <class Value>
Grid<float> grid_of(const Shape& shape, Value value) {
  Grid<float> grid(shape);
  float* values = grid.data();
  for (std::size_t i = 0, size = grid.size(); i < size; ++i) values[i] = value(i);
  return grid;
}

/// 1 where `test(index)` holds.
template <class Test>
Mask mask_where(const Shape& shape, Test test) {
  Mask mask(shape);
  // Bytes could otherwise alias whatever `test` reads, which keeps the loop from being vectorized.
  std::uint8_t* __restrict inside = mask.data();
  for (std::size_t i = 0, size = mask.size(); i < size; ++i) inside[i] = test(i) ? 1 : 0;
  return mask;
}

/// Every `step`th of the values inside the mask.
std::vector<float> values_inside(const Grid<float>& grid, const Mask& mask, std::size_t step = 1);

}  // namespace isopleth::smear
