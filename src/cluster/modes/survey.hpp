#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "cluster/modes/geometry.hpp"
#include "summary/neighborhood.hpp"

namespace isopleth::modes {

/// What the first rows of the sample tell of the image as a whole.
struct Survey {
  /// The number of rows surveyed.
  std::size_t count = 0;
  /// The value of most constant windows, if they are common: padding, or a clipped class.
  std::optional<Vector> constant;
  /// The surveyed pixels that do not have that value.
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

  bool is_flat(const Neighborhood& pixel) const {
    // Both are tested, because a branch on noise cannot be predicted.
    const bool calm = pixel.variance() <= flat_variance * window_variance;
    const bool level =
        pixel.slope() <= (correlated ? flat_correlated_slope : flat_slope) * window_variance;
    return (static_cast<int>(calm) & static_cast<int>(level)) != 0;
  }
  bool has_flat_corner(const Neighborhood& pixel) const {
    return pixel.corner_variance() <= flat_variance * window_variance;
  }

 private:
  // Together they keep about two of three windows that hold only noise.
  static constexpr double flat_variance = 1.5;
  static constexpr double flat_slope = 1;
  static constexpr double flat_correlated_slope = 3;
};

/// The first rows of a sample: enough for shares and quantiles.
std::vector<Neighborhood> surveyed_pixels(const RankedSample& sample);

/// The sample is not empty.
Survey survey_sample(const Points& points, const RankedSample& sample);

}  // namespace isopleth::modes
