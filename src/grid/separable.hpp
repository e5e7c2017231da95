#pragma once

// Filters that work axis by axis: blur, resampling, sliding extremes.

#include "grid/grid.hpp"

namespace isopleth {

/// A Gaussian blur with a sigma in pixels for each of (z, y, x); the image is mirrored at its
/// edges. A sigma above 6 is approximated on a reduced grid, so the cost does not grow with it.
Grid<float> gaussian_blur(const Grid<float>& grid, const PerAxis& sigma,
                          const Execution& execution = {});

inline Grid<float> gaussian_blur(const Grid<float>& grid, double sigma,
                                 const Execution& execution = {}) {
  return gaussian_blur(grid, PerAxis{sigma, sigma, sigma}, execution);
}

/// The blur of the pixels inside `mask` alone; 0 where none is in reach.
Grid<float> gaussian_blur_within(const Grid<float>& grid, const Mask& mask, const PerAxis& sigma,
                                 const Execution& execution = {});

/// A length in the unit of `spacing`, as pixels along each axis.
inline PerAxis in_pixels(double length, const PerAxis& spacing) {
  return {length / spacing[0], length / spacing[1], length / spacing[2]};
}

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

/// How many pixels a window reaches from its center along (z, y, x).
using Reach = std::array<std::int64_t, 3>;

/// The largest value in a box around each pixel, as far as the box lies in the image.
Grid<float> sliding_maximum(const Grid<float>& grid, const Reach& reach,
                            const Execution& execution = {});
Grid<float> sliding_minimum(const Grid<float>& grid, const Reach& reach,
                            const Execution& execution = {});

/// 1 where the value exceeds the threshold, 0 elsewhere.
Mask pixels_above(const Grid<float>& grid, float threshold);

/// The mask without the pixels within `reach` of its outside.
Mask eroded(const Mask& mask, const Reach& reach, const Execution& execution = {});

}  // namespace isopleth
