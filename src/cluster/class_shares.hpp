#pragma once

#include "cluster/clustering.hpp"

namespace isopleth {

/// Moves the boundaries between classes toward the smaller ones, as far as the classes overlap:
/// a few steps toward a mixture of Gaussians with one variance. Classes that lie well apart stay
/// as they are. With one channel, `centers` must ascend.
Clustering weigh_class_shares(const Points& points, const Centers& centers);

}  // namespace isopleth
