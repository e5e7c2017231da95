#pragma once

#include <array>

#include "regions/appearance.hpp"

namespace isopleth {

inline constexpr int classes_per_histogram = 32;

/// What is known of a connected set of pixels. All of it adds up when two are joined.
struct PartSums {
  float area = 0;
  /// The length of its borders with others.
  float perimeter = 0;
  /// The pixels in each color class, and then in each texture class.
  std::array<float, 2UL * classes_per_histogram> classes{};
  /// The sum of each color.
  std::vector<float> colors;
};

/// Half the chi-squared distance of the color histograms, plus that of the texture ones: 0 to 2.
float histogram_distance(const PartSums& a, const PartSums& b);

struct Border {
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  float length = 0;
  /// How much it looks like an object's edge, summed over its length.
  float strength = 0;
};

/// An image cut into parts too small to cross an edge. Part i has label i + 1.
struct PartGraph {
  Grid<std::uint32_t> labels;
  std::vector<PartSums> parts;
  std::vector<Border> borders;
};

/// The parts are the basins of the gradient, blurred by `smoothing` pixels, inside `valid`.
PartGraph part_graph(const Appearance& appearance, const Mask& valid, double smoothing,
                     const Execution& execution);

}  // namespace isopleth
