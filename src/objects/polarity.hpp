#pragma once

#include "grid/grid.hpp"

namespace isopleth {

/// The share of the pixels on the image's outer faces that are inside `mask`. Where `valid` leaves
/// pixels out, the first and the last one that count in each row stand for its ends.
double border_share(const Mask& mask, const Mask& valid);

/// The radius, in the unit of `spacing`, of equal balls with the mask's ratio of size to boundary.
double typical_radius(const Mask& mask, const PerAxis& spacing);

/// True if the objects of an image are brighter than their background. `residual` is the image less
/// its lighting, and `bright` its brighter class.
bool objects_are_bright(const Grid<float>& residual, const Mask& bright, const Mask& valid,
                        const PerAxis& spacing, const Execution& execution);

}  // namespace isopleth
