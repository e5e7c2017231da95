#pragma once

#include "cluster/clustering.hpp"
#include "summary/sample.hpp"

namespace isopleth {

/// The classes that are really in the image. `neighborhoods` is sorted by rank.
Clustering find_modes(const Points& points, const PixelSample& neighborhoods,
                      const FitSettings& settings);

}  // namespace isopleth
