#pragma once

#include <vector>

#include "grid/grid.hpp"

namespace isopleth {

/// A map from an image's values to floats in which differences and their squares are safe,
/// whatever the image's offset and scale.
class WorkingScale {
 public:
  WorkingScale(const TileSource& image, const Execution& execution);

  /// The size of one working unit in the image's.
  double unit() const { return unit_; }
  /// The type that holds the image's values once they are changed.
  PixelType result_type() const { return result_type_; }
  double to_image(std::size_t channel, double value) const {
    return origins_[channel] + value * unit_;
  }
  /// The image's 0 in each channel.
  std::vector<double> zero() const;

  Planes read(const SourcePtr& image, std::int64_t frame, const Execution& execution) const;
  /// The way back, from the planes of each frame.
  SourcePtr image_of(std::vector<Planes> frames) const;

 private:
  std::vector<double> origins_;
  double unit_ = 1;
  bool as_they_are_;
  PixelType result_type_;
};

}  // namespace isopleth
