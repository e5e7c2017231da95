#pragma once

#include "cluster/modes/sample_stats.hpp"

namespace isopleth::modes {

/// The values at which flat windows gather, strongest first, if there are several and the image
/// is made of them, of edges between them and of noise. Otherwise none.
Centers flat_levels(const RankedSample& sample, const SampleStats& stats);

/// Leaves at most `count` of `levels`, which come strongest first. One that crowds a stronger one
/// is a shade of that class, and goes before a weak one that stands apart.
void keep_strongest(Centers& levels, std::size_t count);

/// One-channel classes between ascending thresholds, with their means. Empty ones are dropped.
Clustering classes_between(const Points& points, const Vector& thresholds);

/// Classes around `centers` that meet halfway.
Clustering classes_around(const Points& points, Centers centers);

/// Classes around `levels` that meet where both are equally likely under noise of this sigma,
/// which is nearer to the rarer one.
Clustering weighed_classes(const Points& points, const RankedSample& sample, Centers levels,
                           double noise);

}  // namespace isopleth::modes
