#pragma once

#include <array>
#include <vector>

#include "estimate/lattice.hpp"

namespace isopleth {

inline constexpr int max_field_degree = 6;

/// A smooth gain that has multiplied the distances of one frame's values from a black level.
struct BiasField {
  /// The logarithm of a gain: a polynomial, held between two limits.
  struct LogGain {
    double constant = 0;
    std::vector<double> coefficients;
    double lowest = 0;
    double highest = 0;
    double black = 0;
  };

  /// Across it, z, y and x run from -1 to 1. The gains at its sides go on beyond it.
  Box box;
  /// Of (z, y, x), for each coefficient.
  std::vector<std::array<int, 3>> powers;
  /// One for each channel, or one for all. None if the field is flat.
  std::vector<LogGain> gains;
  /// A value for each channel that is no measurement, and so stays as it is.
  std::vector<double> padding;

  bool flat() const { return gains.empty(); }
  const LogGain& of(std::size_t channel) const { return gains[channel % gains.size()]; }
};

// Both find the smooth gain without which the flat patches of a frame are most alike. The sample's
// offsets make a patch. A flipped or transposed frame has the flipped or transposed field.

/// A coil's or a sensor's: each channel has its own gain, which may be supple, and black level.
BiasField find_bias_field(const LatticeSample& lattice);
/// Uneven light: a stiff gain that all channels share, and only if it makes the classes far
/// clearer.
BiasField find_shading(const LatticeSample& lattice);

/// Close to e to the power of `exponent`, from operations that every processor rounds alike.
inline double gain_of(double exponent) {
  const double sixteenth = exponent * 0.0625;
  double gain = 1 + sixteenth * (1 + sixteenth * 0.5);
  for (int squarings = 0; squarings < 4; ++squarings) gain *= gain;
  return gain;
}

/// The center of a pixel on a scale from -1 to 1.
inline double across(std::int64_t place, std::int64_t length) {
  return static_cast<double>(2 * place + 1 - length) / static_cast<double>(length);
}

/// The image as `type`, float32 or float64, without its fields: one for each frame, or one for all.
SourcePtr remove_fields(const SourcePtr& image, std::vector<BiasField> fields, PixelType type);

/// Their gains as float32 pixels, for an image of this layout.
SourcePtr field_gains(Layout layout, std::vector<BiasField> fields);

}  // namespace isopleth
