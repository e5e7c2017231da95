#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "cluster/clustering.hpp"
#include "cluster/modes/tuning.hpp"
#include "summary/neighborhood.hpp"

namespace isopleth::modes {

using Vector = std::vector<double>;

/// What the first rows of the sample tell of the image as a whole.
struct SampleStats {
  /// The number of rows measured.
  std::size_t count = 0;
  /// The value of most constant windows, if they are common: padding, or a clipped class.
  std::optional<Vector> constant;
  /// The measured pixels that do not have that value.
  std::vector<Neighborhood> pixels;
  /// The least difference between values.
  double step = 0;

  /// The variance that noise gives a flat 3x3 window.
  double window_variance = 0;
  /// The standard deviation of the noise in one channel of a pixel.
  double noise = 0;
  /// The same for the mean of a window.
  double mean_noise = 0;
  /// Whether there is more noise than rounding leaves.
  bool noisy = false;
  /// Whether neighbors share their noise, as after smoothing, enlarging or lossy compression.
  bool correlated = false;
  /// Whether the channels are about equally noisy, so that distances across them mean something.
  bool even_channels = true;

  bool is_flat(const Neighborhood& pixel) const {
    // Both are tested, because a branch on noise cannot be predicted.
    const bool calm = pixel.variance() <= tuning.flat_variance * window_variance;
    const bool level = pixel.slope() <= window_variance;
    return (static_cast<int>(calm) & static_cast<int>(level)) != 0;
  }
  bool has_flat_corner(const Neighborhood& pixel) const {
    return pixel.corner_variance() <= tuning.flat_variance * window_variance;
  }
};

/// Up to `count` of the first rows of a sample, which are an even sample too.
std::vector<Neighborhood> first_pixels(const RankedSample& sample, std::size_t count,
                                       const std::optional<Vector>& without = {});

/// The least difference between values.
double least_step(const Points& points, const std::vector<Neighborhood>& pixels);

/// The sample is not empty.
SampleStats measure_sample(const Points& points, const RankedSample& sample);

/// The weighted mean of the points for whose index `includes` holds. There is at least one.
template <class Predicate>
Vector mean_where(const Points& points, const Predicate& includes) {
  Vector mean(points.channels);
  std::span<const double> origin;
  double weight = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!includes(i)) continue;
    if (origin.empty()) origin = points[i];
    weight += points.weights[i];
    for (int c = 0; c < points.channels; ++c)
      mean[c] += points.weights[i] * (points[i][c] - origin[c]);
  }
  for (std::size_t c = 0; c < origin.size(); ++c) mean[c] = origin[c] + mean[c] / weight;
  return mean;
}

inline Vector mean_of(const Points& points) {
  return mean_where(points, [](std::size_t) { return true; });
}

}  // namespace isopleth::modes
