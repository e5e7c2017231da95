#pragma once

#include "grid/grid.hpp"

namespace isopleth {

/// The exact Euclidean distance from each pixel to the nearest one outside the mask, or infinity
/// if there is none. What lies beyond the image's edges is not outside.
Grid<float> distance_transform(const Mask& mask, const PerAxis& spacing = unit_spacing,
                               const Execution& execution = {});

}  // namespace isopleth
