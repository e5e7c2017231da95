#pragma once

#include "cluster/clustering.hpp"
#include "summary/sample.hpp"

namespace isopleth {

/// The classes that an image really has, or exactly `settings.k` classes if that is set.
///
/// `sample` holds the image's neighborhoods.
Clustering find_modes(const Points& points, const RankedSample& sample,
                      const FitSettings& settings);

/// The Gaussian mixture of `settings.k` classes that `find_modes` would weigh.
Clustering find_mixture(const Points& points, const RankedSample& sample,
                        const FitSettings& settings);

}  // namespace isopleth
