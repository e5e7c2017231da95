#pragma once

#include <array>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

namespace isopleth {

/// Weighted points in value space: all that a clustering method knows of an image.
///
/// Points are distinct and finite, and their order does not depend on how the pixels were read.
/// With one channel they ascend.
struct Points {
  int channels = 1;
  /// `channels` values for each point: the mean of the pixels that it stands for.
  std::vector<double> values;
  /// The number of pixels that each point stands for.
  std::vector<double> weights;
  /// One real pixel of each point, laid out as `values`. Empty if the points are real pixels, or
  /// if the method did not ask for them.
  std::vector<double> members;

  std::size_t size() const { return weights.size(); }
  double total_weight() const { return std::accumulate(weights.begin(), weights.end(), 0.0); }
  std::span<const double> operator[](std::size_t index) const {
    return {values.data() + index * channels, static_cast<std::size_t>(channels)};
  }
};

/// The lowest value, the two that cut off `share` of the weight at each end, and the highest, over
/// all channels of at least one point.
std::array<double, 4> tail_limits(const Points& points, double share);

}  // namespace isopleth
