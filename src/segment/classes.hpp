#pragma once

#include "cluster/clustering.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

/// A method's result by the rules that all share: dark to bright in the image's units, with no
/// empty or duplicate class, and with thresholds for one channel.
Model::Classes settle_classes(const Clustering& clustering, const Points& points,
                              const Preparation& preparation);

}  // namespace isopleth
