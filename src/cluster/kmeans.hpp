#pragma once

#include "cluster/clustering.hpp"

namespace isopleth {

/// The k centers with the lowest sum of squared errors: the optimum for one channel, the best of a
/// search for several. Reads `k`; ignores `starts` and `seed`.
Clustering solve_kmeans(const Points& points, const Centers& starts, const FitSettings& settings);

/// The centers of `solve_kmeans`, as the start of another solver.
Centers kmeans_start(const Points& points, const FitSettings& settings);

}  // namespace isopleth
