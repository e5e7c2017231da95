#pragma once

#include "cluster/clustering.hpp"

namespace isopleth {

/// Khan et al. (2017): the gray levels that are frequent and the most frequent in their window.
/// One channel. Reads `alpha`, and finds k itself.
Centers ikm_start(const Points& points, const FitSettings& settings);

}  // namespace isopleth
