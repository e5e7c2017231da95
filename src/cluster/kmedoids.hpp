#pragma once

#include "cluster/clustering.hpp"

namespace isopleth {

/// The k real values with the lowest sum of distances: the optimum for one channel and for few
/// points, the result of a swap search otherwise. k is the number of `starts`, or if there are
/// none, `settings.k`. Centers are taken from `points.members` unless that is empty.
Clustering solve_kmedoids(const Points& points, const Centers& starts, const FitSettings& settings);

}  // namespace isopleth
