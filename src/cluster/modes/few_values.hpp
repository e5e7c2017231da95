#pragma once

#include "cluster/modes/survey.hpp"

namespace isopleth::modes {

/// Whether the image has so few values, and so little noise, that each value is a class.
bool values_are_classes(const Points& points, const RankedSample& sample);

/// A class for each value, or for the `count` most common ones.
Clustering value_classes(const Points& points, std::optional<int> count);

}  // namespace isopleth::modes
