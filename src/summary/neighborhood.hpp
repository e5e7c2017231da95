#pragma once

#include <cstddef>
#include <span>

#include "image/tile.hpp"
#include "summary/sample.hpp"

namespace isopleth {

/// How far around a pixel, within its slice, its row looks.
inline constexpr int neighborhood_radius = 2;

/// A row of the sample, by name.
///
/// The four measures of change are means over the channels, scaled so that each expects the
/// variance of white noise. One that needs a pixel outside the image, or left out, is infinite,
/// and so is one that overflows.
/// A row keeps every bit when the image is flipped or transposed.
class Neighborhood {
 public:
  static constexpr std::size_t measures = 5;
  static constexpr std::size_t values_per_channel = 4;
  /// Values are clipped to this size, so that their sums stay finite.
  static constexpr double greatest_value = 1e302;

  explicit Neighborhood(std::span<const double> row)
      : row_(row.data()), channels_((row.size() - measures) / values_per_channel) {}

  /// Of the 3x3 window around the pixel.
  double variance() const { return row_[0]; }
  /// The squared gradient of a plane through that window. It sees weaker edges than the variance.
  double slope() const { return row_[1]; }
  /// Of the window's 2x2 pixels toward the image's center, which fit into thinner shapes.
  double corner_variance() const { return row_[2]; }
  /// Between pixels four apart, whose noise is independent even in a smoothed or enlarged image.
  double far_variance() const { return row_[3]; }
  bool has_partner() const { return row_[4] != 0; }

  std::span<const double> value() const { return channel_values(0); }
  std::span<const double> mean() const { return channel_values(1); }
  std::span<const double> corner_mean() const { return channel_values(2); }
  /// The pixel two steps toward the image's center along each axis, or else this one.
  std::span<const double> partner() const { return channel_values(3); }

 private:
  std::span<const double> channel_values(std::size_t index) const {
    return {row_ + measures + index * channels_, channels_};
  }

  const double* row_;
  std::size_t channels_;
};

/// An empty sample, with the row size and capacity for this many channels.
PixelSample empty_neighborhoods(int channels);

/// Adds the sampled pixels of `box`. `tile` covers it, grown by the radius where the image allows.
void add_neighborhoods(PixelSample& sample, const Box& box, const Tile& tile, const Shape& image);

/// Adds a pixel that has no neighbors.
void add_lone_pixel(PixelSample& sample, std::span<const double> value);

}  // namespace isopleth
