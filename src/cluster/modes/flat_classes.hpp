#pragma once

#include "cluster/modes/survey.hpp"

namespace isopleth::modes {

/// The values at which flat windows gather, strongest first, if there are several and the image
/// is made of them, of edges between them and of noise. Otherwise none.
Centers flat_levels(const RankedSample& sample, const Survey& survey);

}  // namespace isopleth::modes
