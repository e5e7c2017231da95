#pragma once

#include "cluster/clustering.hpp"

namespace isopleth::modes {

/// Exactly `settings.k` classes: these, with the widest divided if they are too few. Where they
/// cannot be brought to that count, the classes of k-means.
Clustering with_given_count(const Points& points, Clustering classes, const FitSettings& settings);

}  // namespace isopleth::modes
