#pragma once

#include "cluster/clustering.hpp"

namespace isopleth {

/// Adaptive k-means as in Debelee et al. (2019): peels classes off the histogram, and finds k
/// itself. One channel. Ignores `starts`.
Clustering solve_akm(const Points& points, const Centers& starts, const FitSettings& settings);

/// The side of the box filter that `makm` applies before it peels; at least 1.
int makm_window(const Points& points);

}  // namespace isopleth
