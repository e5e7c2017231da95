#pragma once

// Where the cell lies in a picture of one.

#include "grid/grid.hpp"
#include "isopleth/malaria.hpp"

namespace isopleth::smear {

/// The share of the picture's outermost pixels that are in the mask.
double share_of_frame(const Mask& mask);

/// The part that covers most of the picture's middle, without the neighbors in a tight crop's
/// corners. Throws Error unless it is compact.
Mask middle_cell(const Mask& mask);

/// Throws Error unless the part is large both in pixels and in its picture.
RedCell place_of(const Mask& cell);

}  // namespace isopleth::smear
