#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "summary/points.hpp"

namespace isopleth {

/// The value at `share` of the way from the lowest to the highest by rank, rounded down; 0 if there
/// are none.
template <class T>
T quantile(std::vector<T> values, double share) {
  if (values.empty()) return 0;
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

template <class T>
T median(std::vector<T> values) {
  return quantile(std::move(values), 0.5);
}

/// The median absolute deviation.
template <class T>
T median_deviation(std::vector<T> values, T center) {
  for (T& value : values) value = std::abs(value - center);
  return median(std::move(values));
}

struct PrincipalAxes {
  std::vector<double> mean;
  /// Unit vectors, by falling variance. Each points the way in which the channels' sum grows.
  std::vector<std::vector<double>> axes;
  /// Of the variance, along each axis.
  std::vector<double> shares;

  /// The distance of a point from the mean along one axis.
  double along(std::size_t axis, std::span<const double> point) const;
};

/// The first `count` principal components of at least one point, or as many as it has channels.
/// The time grows with the channels, and not with their square.
PrincipalAxes principal_axes(const Points& points, int count);

}  // namespace isopleth
