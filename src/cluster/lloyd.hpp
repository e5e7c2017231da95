#pragma once

#include "cluster/clustering.hpp"

namespace isopleth {

/// Lloyd's iteration from `starts` until no label changes. A class that falls empty restarts at
/// the value farthest from its center, so all classes hold points unless the points are too few.
Clustering solve_lloyd(const Points& points, const Centers& starts, const FitSettings& settings);

}  // namespace isopleth
