#pragma once

#include "cluster/clustering.hpp"

namespace isopleth::modes {

/// Leaves at most `count` of `levels`, which come strongest first. One that crowds a stronger one
/// is a shade of that class, and goes before a weak one that stands apart.
void keep_strongest(Centers& levels, std::size_t count);

/// Exactly `settings.k` classes: these, with the widest divided if they are too few. Where they
/// cannot be brought to that count, the classes of k-means.
Clustering with_given_count(const Points& points, Clustering classes, const FitSettings& settings);

}  // namespace isopleth::modes
