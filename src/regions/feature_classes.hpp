#pragma once

#include "grid/grid.hpp"

namespace isopleth {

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

}  // namespace isopleth
