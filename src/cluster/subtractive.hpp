#pragma once

#include "cluster/clustering.hpp"

namespace isopleth {

/// Chiu (1994): the densest value, then the densest once its surroundings are subtracted, and so
/// on. Finds k unless it is given. The starts come strongest first.
Centers subtractive_start(const Points& points, const FitSettings& settings);

}  // namespace isopleth
