#pragma once

#include "grid/grid.hpp"

namespace isopleth {

/// A shape with `scale` times as many pixels along y and x, and at least one.
Shape scaled_shape(const Shape& shape, double scale);

/// The same field of view in another number of pixels: the mean over each new pixel's area along
/// the axes that shrink, and linear interpolation along those that grow.
Grid<float> resample(const Grid<float>& grid, const Shape& shape, const Execution& execution = {});

/// For labels and masks: each new pixel takes the value under its center.
template <class T>
Grid<T> resample_nearest(const Grid<T>& grid, const Shape& shape) {
  const auto under = [](std::int64_t at, std::int64_t to, std::int64_t from) {
    return (2 * at + 1) * from / (2 * to);
  };
  std::vector<std::int64_t> columns(shape.width);
  for (std::int64_t x = 0; x < shape.width; ++x) columns[x] = under(x, shape.width, grid.width());
  Grid<T> result(shape);
  for (std::int64_t row = 0; row < result.rows(); ++row) {
    const T* from = &grid.at(under(row / shape.height, shape.depth, grid.depth()),
                             under(row % shape.height, shape.height, grid.height()), 0);
    std::ranges::transform(columns, result.row(row), [from](std::int64_t x) { return from[x]; });
  }
  return result;
}

}  // namespace isopleth
