#include "cluster/point_blocks.hpp"

#include <algorithm>
#include <numeric>

#include "image/divide_up.hpp"

namespace isopleth {

double Assignment::error() const {
  return std::accumulate(block_errors.begin(), block_errors.end(), 0.0);
}

PointBlocks::PointBlocks(const Points& points, Effort& effort) : points_(points), effort_(effort) {
  const std::size_t blocks = divide_up(points.size(), points_per_block);
  weights_.resize(blocks * points_per_block);
  std::ranges::copy(points.weights, weights_.begin());
  values_.resize(weights_.size() * points.channels);
  double* next = values_.data();
  for (std::size_t first = 0; first < weights_.size(); first += points_per_block) {
    for (int channel = 0; channel < points.channels; ++channel) {
      for (std::size_t index = first; index < first + points_per_block; ++index) {
        *next++ = points[std::min(index, points.size() - 1)][channel];
      }
    }
  }
}

}  // namespace isopleth
