#pragma once

#include "cluster/clustering.hpp"

namespace isopleth {

/// k random pixels of distinct values. Reads `k` and `seed`.
Centers random_start(const Points& points, const FitSettings& settings);

/// Arthur and Vassilvitskii (2007): each start is a pixel, drawn by its squared distance from the
/// starts so far. Reads `k` and `seed`.
Centers kmeanspp_start(const Points& points, const FitSettings& settings);

}  // namespace isopleth
