#pragma once

#include <limits>

#include "grid/grid.hpp"

namespace isopleth {

/// An even sample of a grid's values, in ascending order.
using ValueSample = std::vector<float>;

/// Of the pixels inside the mask whose values exceed `floor`, however few they are.
ValueSample sample_values(const Grid<float>& grid, const Mask& mask,
                          float floor = -std::numeric_limits<float>::infinity());

/// The value with this share of the sample below it; 0 for an empty sample.
float quantile_of(std::span<const float> sample, double share);

/// The boundary between the two classes of the best 2-means.
float two_means_threshold(std::span<const float> sample);

struct BellCurve {
  float center = 0;
  float spread = 0;
};

/// The median of the values up to `limit`, and their standard deviation as the lower side shows it.
BellCurve bell_curve_below(const ValueSample& sample, float limit);

}  // namespace isopleth
