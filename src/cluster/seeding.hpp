#pragma once

#include <cstdint>
#include <span>

#include "cluster/clustering.hpp"
#include "cluster/point_blocks.hpp"

namespace isopleth {

/// SplitMix64 (Steele, Lea and Flood, 2014): the same stream with every standard library.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed) : state_(seed) {}

  /// At least 0 and below 1.
  double next();
  /// An index, with a chance in proportion to its mass. Some mass must be positive.
  std::size_t draw(std::span<const double> masses);

 private:
  std::uint64_t state_;
};

/// Adds points to `centers` until they are k, at most the number of points. Each is drawn by its
/// weight times its squared distance from the centers so far; without `random`, the block with the
/// greatest sum of these gives its greatest.
void add_seeds(const PointBlocks& blocks, Points& centers, std::size_t k, RandomStream* random);

/// `starts`, and if they are fewer than k, the points that they serve worst.
Centers topped_up(const Points& points, const Centers& starts, std::size_t k,
                  const Execution& execution);

}  // namespace isopleth
