#pragma once

#include "image/tile.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

/// Each pixel's membership in each class of a fuzzy model or a mixture, as float32; all 0 where it
/// is left out.
SourcePtr memberships_of(const SourcePtr& image, const Model& model);

}  // namespace isopleth
