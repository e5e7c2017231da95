#pragma once

#include "cluster/point_blocks.hpp"

namespace isopleth {

struct FuzzyStep {
  /// The means of the points, weighted by their memberships to the power of the fuzziness.
  Points centers;
  /// What fuzzy c-means minimizes, at the centers before the step.
  double objective = 0;
  /// The sum of weights times squared distances to the nearest of those centers.
  double hard_error = 0;
};

/// One iteration of fuzzy c-means.
FuzzyStep fuzzy_step(const PointBlocks& blocks, const Points& centers, double fuzziness);

}  // namespace isopleth
