#pragma once

#include "cluster/clustering.hpp"

namespace isopleth {

/// A reconstruction of Küçükkülahlı et al. (2016): histogram peaks that stand well above their
/// pits, one for each group of neighbors. One channel. Finds k unless it is given.
Centers hbk_start(const Points& points, const FitSettings& settings);

}  // namespace isopleth
