#pragma once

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

}  // namespace isopleth
