#pragma once

#include "cluster/clustering.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

/// A method's result by the rules that all share: dark to bright in the image's units, with no
/// empty or duplicate class, and with thresholds for one channel.
Model::Classes settle_classes(const Clustering& clustering, const Points& points,
                              const Preparation& preparation);

/// The classes between fixed thresholds, empty ones too, around the means of one channel's points.
Model::Classes classes_between(const std::vector<double>& thresholds, const Points& points);

/// One-channel classes for three equal channels, in which the points keep their labels.
/// Unless they are `weighed`, the classes meet halfway.
Model::Classes in_three_channels(const Model::Classes& gray, bool weighed, const Points& points);

}  // namespace isopleth
