#pragma once

#include <span>

#include "isopleth/image.hpp"

namespace isopleth {

struct Rescale {
  double slope = 1;
  double intercept = 0;

  bool operator==(const Rescale&) const = default;
};

/// Applies each rescale to its share of the values: one for all, or one for each plane. Whole
/// numbers get the first of int16, uint16 and int32 that holds them, and all others float64.
Image rescaled(Image stored, std::span<const Rescale> rescales);

}  // namespace isopleth
