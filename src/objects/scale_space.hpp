#pragma once

#include <optional>
#include <vector>

#include "grid/rays.hpp"

namespace isopleth::detection {

/// A signal at ever coarser resolution. Lengths are in widths of its own pixels.
class ScaleSpace {
 public:
  struct Octave {
    RayField field;
    /// The nominal size of a pixel: 1, 2, 4 and so on.
    float scale = 1;
  };

  /// Pixels that are left out are NaN. `rounding` is the size of one step of whole numbers. A part
  /// of an image takes the `range` of the whole.
  ScaleSpace(const Grid<float>& signal, Point step, float rounding, std::optional<float> range,
             const Execution& execution);

  const std::vector<Octave>& octaves() const { return octaves_; }
  /// The index of the one in which to look at an object of this minor radius.
  std::size_t octave_for(float radius) const;
  /// An octave less its surroundings, and 0 where it is left out.
  Grid<float> band(const Octave& octave, const Execution& execution) const;

  const Shape& shape() const { return octaves_[0].field.values.shape(); }
  Point step() const { return octaves_[0].field.step; }
  bool is_volume() const { return shape().depth > 1; }
  /// Of its values, less a thousandth at each end.
  float range() const { return range_; }
  float rounding() const { return rounding_; }
  /// The first octave's brighter or darker class, under even light if that parts them better.
  const Runs& class_pixels(float sign) const { return classes_[sign > 0 ? 0 : 1]; }
  float class_separation() const { return class_separation_; }
  /// The standard deviation of a pixel of the signal, and of a mean over an octave's pixel.
  float noise() const { return noise_; }
  float noise(const Octave& octave) const;

 private:
  Grid<float> blurred(const Grid<float>& values, Point step, float sigma,
                      const Execution& execution) const;

  void find_classes(const Mask& valid, const Execution& execution);

  std::vector<Octave> octaves_;
  std::array<Runs, 2> classes_;
  float class_separation_ = 0;
  float range_ = 0;
  float rounding_;
  float noise_ = 0;
  bool has_gaps_ = false;
};

struct TwoClasses {
  /// Halfway between their means.
  float threshold = 0;
  /// The share of the variance that lies between them.
  double separation = 0;
};
TwoClasses two_classes(std::span<const float> values);

}  // namespace isopleth::detection
