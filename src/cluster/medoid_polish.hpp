#pragma once

#include "cluster/point_blocks.hpp"

namespace isopleth {

/// Moves each center toward the geometric median of its class (Weiszfeld's iteration), with the
/// classes drawn anew each time. Returns the weighted sum of distances before the last move.
double move_to_medians(const PointBlocks& blocks, Points& centers);

/// Replaces each center by the best medoid among the points of its class that are nearest to it.
/// `real` has a real pixel for each point; the medoids are distinct ones of these.
Points medoids_near(const PointBlocks& blocks, const Points& real, Points centers);

}  // namespace isopleth
