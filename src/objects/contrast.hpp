#pragma once

#include <optional>

#include "grid/grid.hpp"

namespace isopleth {

struct Contrast {
  /// How far each pixel stands out from the background, in no particular unit; 0 where left out.
  Grid<float> values;
  /// Whether objects are the brighter ones; of several channels, in the one that varies most.
  bool bright = true;
  /// How far the fitted background may be off.
  float uncertainty = 0;
  /// The least noise of a pixel, given how coarsely the values are rounded.
  float rounding = 0;
};

/// Fits a smooth background to what is not an object, and takes it away. With several channels the
/// contrast is the distance from the background's color. `bright` is found if it is not given.
Contrast contrast_to_background(std::vector<Grid<float>> channels, const Mask& valid,
                                std::optional<bool> bright, const PerAxis& spacing,
                                const Execution& execution);

}  // namespace isopleth
