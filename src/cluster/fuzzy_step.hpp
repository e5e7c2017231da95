#pragma once

#include <functional>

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

/// Takes such steps over the points, with leaps ahead, until the centers move by less than
/// `tolerance` times the root mean squared error. Returns the number of steps.
int rest_fuzzy_centers(const Points& points, Points& centers,
                       const std::function<FuzzyStep(const Points&)>& take_step, double tolerance);

/// Sums `rest(points, tolerance)`: first on fewer points that stand for many, then on all.
int rest_coarse_to_fine(const Points& points, const Points& centers,
                        const std::function<int(const Points&, double)>& rest);

}  // namespace isopleth
