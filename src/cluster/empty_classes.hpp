#pragma once

#include <cstdint>
#include <span>

#include "cluster/point_blocks.hpp"

namespace isopleth {

/// Moves each center of weight 0 onto one of the points that are farthest from their centers, and
/// takes one pixel of that point out of its class's mean, as scikit-learn does.
void refill_empty_classes(const Points& points, const Assignment& assignment, Points& means);

/// Moves centers that are nearest to no point onto points, until each has one, and leaves the
/// others where they are. Returns whether any moved.
bool occupy_all_classes(const PointBlocks& blocks, Points& centers);

}  // namespace isopleth
