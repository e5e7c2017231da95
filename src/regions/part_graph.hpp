#pragma once

#include <array>

#include "grid/grid.hpp"

namespace isopleth::merging {

using Features = std::vector<Grid<float>>;

/// What the eye would compare, in steps of about one just noticeable difference.
struct Appearance {
  /// From values of about 0 to 1.
  Appearance(const Planes& planes, const Execution& execution);

  /// Lab for three channels; any others as they are.
  Features colors;
  /// At half the size.
  Features coarse_colors;
  Grid<float> coarse_lightness;
  /// Empty if all pixels count.
  Mask coarse_valid;
};

/// Half the size, rounded up.
inline Shape coarse_shape(const Shape& shape) {
  return {1, (shape.depth + 1) / 2, (shape.height + 1) / 2, (shape.width + 1) / 2};
}

/// The row at half the size that covers a row of this shape.
inline std::int64_t coarse_row(const Shape& shape, std::int64_t row) {
  return row / shape.height / 2 * ((shape.height + 1) / 2) + row % shape.height / 2;
}

/// A feature and the factor by which its differences count.
struct WeightedFeature {
  const Grid<float>* values;
  float weight = 1;
};

std::vector<WeightedFeature> equally_weighted(const std::vector<Grid<float>>& features);

/// For each pixel, one of at most `k` (up to 255) k-means classes, numbered from 1. They are fitted
/// to a sample of the pixels inside `valid`, and only roughly, as they serve as a histogram's bins.
Grid<std::uint8_t> feature_classes(std::span<const WeightedFeature> features, const Mask& valid,
                                   int k);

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

/// An image or volume cut into parts too small to cross an edge. Part i has label i + 1.
struct PartGraph {
  Grid<std::uint32_t> labels;
  std::vector<PartSums> parts;
  std::vector<Border> borders;
};

/// The parts are the basins of the gradient, blurred by `smoothing` pixels, inside `valid`.
PartGraph part_graph(const Appearance& appearance, const Mask& valid, double smoothing,
                     const Execution& execution);

}  // namespace isopleth::merging
