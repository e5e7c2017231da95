#pragma once

#include "cluster/modes/survey.hpp"

namespace isopleth::modes {

/// One-channel classes between ascending thresholds, with their means. Empty ones are dropped.
Clustering classes_between(const Points& points, const Vector& thresholds);

/// Classes around `centers` that meet halfway.
Clustering classes_around(const Points& points, Centers centers);

/// Classes around `levels` that meet where both are equally likely under noise of this sigma,
/// which is nearer to the rarer one.
Clustering weighed_classes(const Points& points, const RankedSample& sample, Centers levels,
                           double noise);

}  // namespace isopleth::modes
