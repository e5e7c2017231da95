#pragma once

#include <cstddef>
#include <vector>

#include "cluster/point_blocks.hpp"

namespace isopleth {

struct Medoids {
  std::vector<std::size_t> indices;
  /// The weighted sum of distances from each point to its nearest medoid.
  double cost = 0;
};

/// Swaps a medoid for another point as long as that lowers the cost, as FasterPAM does (Schubert
/// and Rousseeuw, 2021). A round takes time quadratic in the points. Needs two or more medoids.
Medoids swap_medoids(const PointBlocks& blocks, std::vector<std::size_t> starts);

/// Whether trying every set of k points takes no more than some milliseconds.
bool can_try_all_medoids(const Points& points, std::size_t k);
Medoids try_all_medoids(const PointBlocks& blocks, std::size_t k);

}  // namespace isopleth
