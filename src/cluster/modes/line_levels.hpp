#pragma once

#include "cluster/modes/survey.hpp"

namespace isopleth::modes {

/// Adds to two or more `levels` of a sharp image the classes that are too thin for any flat window.
void add_line_levels(Centers& levels, const RankedSample& sample, const Survey& survey);

}  // namespace isopleth::modes
