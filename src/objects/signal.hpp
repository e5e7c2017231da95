#pragma once

#include <atomic>
#include <limits>

#include "estimate/float_planes.hpp"
#include "objects/patch.hpp"

namespace isopleth::detection {

/// A signal's value where a pixel does not count.
inline constexpr float left_out = std::numeric_limits<float>::quiet_NaN();

/// One value for each pixel, in which objects may stand out.
struct Signal {
  enum class Kind {
    /// The mean of the channels.
    brightness,
    /// The logarithm of the light that stains and pigments take most of.
    stain,
    /// How far a color is from the ground's, whatever the light. A shadow does not show.
    hue,
    /// One channel.
    channel,
  };
  Kind kind = Kind::brightness;
  int channel = 0;
};

/// Reads one frame as signals, flipped and transposed into an orientation that its content decides.
/// So an image and its mirror image read the same. All coordinates but `in_image`'s are turned.
class SignalReader {
 public:
  SignalReader(const SourcePtr& frame, const PerAxis& spacing, const Execution& execution);

  const Shape& shape() const { return shape_; }
  /// The size of a pixel, in widths of the narrower side of a slice's.
  Point step() const { return step_; }
  /// Those that are worth a look. Only in the first may objects be dark.
  const std::vector<Signal>& signals() const { return signals_; }
  /// One step of whole numbers in a signal; 0 for floats.
  float rounding() const { return rounding_; }

  /// The means over cells of `zoom` pixels, and NaN where over three quarters of a cell are left
  /// out.
  std::vector<Grid<float>> read(const Box& box, const Shape& zoom, std::span<const Signal> signals,
                                const Execution& execution) const;

  Box in_image(const Box& box) const;
  /// For a patch in a grid that starts at the corner of `box` and has this height. What lies beyond
  /// the image is cut off.
  Patch in_image(const Patch& patch, const Box& box, std::int64_t height) const;
  /// Of a patch in the image's coordinates, the pixels that are not left out.
  Patch pixels_that_count(Patch patch) const;

 private:
  void compute(Signal signal, std::span<const float* const> channels, std::size_t count,
               float* out) const;
  void reduce(const Planes& planes, Signal signal, const Shape& zoom, const Box& cells,
              Grid<float>& out) const;

  FloatPlanes floats_;
  Shape image_shape_;
  Shape shape_;
  Point step_;
  /// Along the image's (z, y, x), before it is transposed.
  std::array<bool, 3> flipped_{};
  bool transposed_ = false;
  std::vector<Signal> signals_;
  /// In the planes, whose white is 1.
  float black_ = 0;
  std::vector<float> ground_hue_;
  float rounding_ = 0;
  /// Whether `read` has met a pixel that is left out. Until then, no patch needs a look at the
  /// image.
  mutable std::atomic<bool> leaves_out_ = false;
};

}  // namespace isopleth::detection
