#pragma once

#include "grid/grid.hpp"

namespace isopleth {

using Features = std::vector<Grid<float>>;

/// What the eye would compare, in steps of about one just noticeable difference.
struct Appearance {
  /// From values of about 0 to 1.
  Appearance(const Planes& planes, const Execution& execution);

  /// Lab for three channels; any others as they are.
  Features colors;
  /// At half the size.
  Features coarse_colors;
  Grid<float> coarse_lightness;
  /// Empty if all pixels count.
  Mask coarse_valid;
};

/// Half the size, rounded up.
inline Shape coarse_shape(const Shape& shape) {
  return {.height = (shape.height + 1) / 2, .width = (shape.width + 1) / 2};
}

/// The length of the gradient over all colors, after a light blur.
Grid<float> color_gradient(const Features& colors, const Execution& execution);

/// The logarithm of the lightness's curvature in each of four directions.
Features texture_of(const Grid<float>& lightness);

}  // namespace isopleth
