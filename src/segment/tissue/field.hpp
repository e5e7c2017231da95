#pragma once

#include <optional>
#include <vector>

#include "grid/surface.hpp"

namespace isopleth {

/// Close to e to the power of `exponent`, from operations that every processor rounds alike.
template <class T>
T gain_of(T exponent) {
  const T sixteenth = exponent * T{0.0625};
  T gain = 1 + sixteenth * (1 + sixteenth * T{0.5});
  for (int squarings = 0; squarings < 4; ++squarings) gain *= gain;
  return gain;
}

/// A smooth gain that has multiplied the values' distances from a black level.
struct ChannelField {
  /// The logarithm of the gain, and the limits that it is held to.
  Surface surface;
  float lowest = 0;
  float highest = 0;
  double black = 0;
  /// A value that is no measurement, and so stays as it is.
  std::optional<double> padding;
};

/// The uneven gain of one frame.
struct Field {
  /// Where the surfaces lie. Their values at its sides go on beyond it.
  Box box;
  /// Empty if the field is flat.
  std::vector<ChannelField> channels;
};

/// The image without its frames' fields, as `type`, which is float32 or float64.
SourcePtr remove_fields(const SourcePtr& image, std::vector<Field> fields, PixelType type);

/// The gains as float32 pixels, for an image of this layout.
SourcePtr field_gains(Layout layout, std::vector<Field> fields);

}  // namespace isopleth
