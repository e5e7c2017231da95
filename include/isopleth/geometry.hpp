#pragma once

#include <array>
#include <optional>
#include <string>

namespace isopleth {

/// Where an image lies in the world. It passes unchanged from an input to its labels.
struct Geometry {
  /// The size of a pixel along (z, y, x); z is 1 for a 2-D image.
  std::optional<std::array<double, 3>> spacing;
  /// The unit of `spacing`, such as "mm"; empty when unknown.
  std::string unit;
};

}  // namespace isopleth
