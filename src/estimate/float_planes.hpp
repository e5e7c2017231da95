#pragma once

#include <vector>

#include "grid/grid.hpp"

namespace isopleth {

struct FloatScaling {
  /// One scale serves all channels, as colors need.
  bool shared = true;
  /// Values are only multiplied, by a power of two, so that their ratios stay.
  bool keep_zero = false;
  /// How far beyond 0 and 1 outliers may lie. By default, their squares are still finite.
  float overshoot = 1e15F;
};

/// An image as floats in which its values, less a thousandth at each end, run from 0 to 1. So the
/// image's type, offset and scale do not matter, and all its parts are read to one scale.
class FloatPlanes {
 public:
  /// Takes a sample of the image.
  FloatPlanes(SourcePtr image, const FloatScaling& scaling, const Execution& execution);

  Planes read(const Box& box, const Execution& execution) const;
  Planes read_frame(std::int64_t frame, const Execution& execution) const;

  /// What 1 in the planes is in the image's units.
  double unit(int channel) const { return 1 / gains_[channel].power / gains_[channel].rest; }
  /// The image's 0 in the planes.
  double zero(int channel) const { return -(offset_ + origins_[channel]) / unit(channel); }

  /// A value of `source` as the planes have it.
  float value_of(int channel, double value) const;

  /// For those who need only a few pixels of each tile: `convert` takes the tiles of `source`, as
  /// `as_float_planes` does.
  const TileSource& source() const { return *source_; }
  void convert(const Tile& tile, std::size_t first, std::size_t count, float* planes,
               std::size_t plane_size) const;

 private:
  /// The power of two is applied in doubles, and loses nothing; so each type gives the same floats.
  struct Gain {
    double power = 1;
    float rest = 1;
  };

  SourcePtr source_;
  /// Taken off 64-bit integers before they become doubles.
  double offset_ = 0;
  std::vector<double> origins_;
  std::vector<Gain> gains_;
  float overshoot_;
};

}  // namespace isopleth
