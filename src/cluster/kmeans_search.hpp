#pragma once

#include "cluster/effort.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// k centers with a low sum of squared errors, for points of several channels on a safe scale.
///
/// Many starts and moves are tried on a few hundred points that stand for all. The best distinct
/// results then compete on ever finer points. The same points always give the same centers.
Points search_kmeans(const Points& points, std::size_t k, Effort& effort);

}  // namespace isopleth
