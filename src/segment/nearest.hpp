#pragma once

#include <span>

#include "segment/thresholds.hpp"

namespace isopleth {

struct NearestClass {
  std::size_t index = 0;
  double squared_distance = 0;
};

/// The definition of a pixel's class for several channels: the lowest squared distance plus
/// penalty, in doubles, and of equal ones the first.
NearestClass nearest_class(const Model::Classes& classes, std::span<const double> pixel);

/// Gives each pixel that class: in floats where that leaves no doubt, and by the definition
/// otherwise.
Labeler nearest_labeler(const Model::Classes& classes, PixelType type);

}  // namespace isopleth
