#pragma once

#include "cluster/modes/survey.hpp"

namespace isopleth::modes {

/// The classes of an image that is not made of flat levels, from the distribution of its values.
/// `pixels` are some of its pixels.
Clustering uneven_classes(const Points& points, const std::vector<Neighborhood>& pixels,
                          const Survey& survey, const FitSettings& settings);

}  // namespace isopleth::modes
