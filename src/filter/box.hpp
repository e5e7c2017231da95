#pragma once

#include "image/tile.hpp"

namespace isopleth {

inline constexpr int max_box_side = 63;

/// The mean over a square of one uint8 channel, rounded half up, slice by slice. Pixels beyond the
/// image count as 0; those that are left out do not count.
SourcePtr box_filter(const SourcePtr& input, int side);

}  // namespace isopleth
