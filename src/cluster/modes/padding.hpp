#pragma once

#include "cluster/modes/survey.hpp"

namespace isopleth::modes {

/// Whether the survey's constant lies apart from the other values, as the fill around a scan does.
bool is_padded(const Points& points, const Survey& survey);

/// A class for the padding, and the classes that the rest has without it.
Clustering padded_classes(const Points& points, const Survey& survey, FitSettings settings);

}  // namespace isopleth::modes
