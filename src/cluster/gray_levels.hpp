#pragma once

#include <array>

#include "summary/points.hpp"

namespace isopleth {

/// The 8-bit histogram that the papers' methods are defined on.
struct GrayLevels {
  static constexpr int size = 256;

  std::array<double, size> counts{};
  double offset = 0;
  double step = 1;
  /// The value of level 255, without the rounding of `offset + step * 255`.
  double top = size - 1;

  /// The way back to the points' scale.
  double value_of(double level) const;
  /// The mean count of the levels that occur.
  double mean_count() const;
};

/// Whole numbers within 0..255 are their own levels; other one-channel points are mapped from
/// min..max onto 0..255 and rounded half up.
GrayLevels gray_levels(const Points& points);

}  // namespace isopleth
