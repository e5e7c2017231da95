#pragma once

// Filters over a square window.

#include "image/tile.hpp"

namespace isopleth {

inline constexpr int max_box_side = 63;

/// The mean over a square of one uint8 channel, rounded half up, slice by slice. Pixels beyond the
/// image count as 0; those that are left out do not count.
SourcePtr box_filter(const SourcePtr& input, int side);

/// The median over a square of odd side, slice by slice, of uint8 or uint16 labels from 1 on.
/// The image's edge is repeated. Pixels that are left out stay 0 and do not count; of two middle
/// labels the lower wins.
SourcePtr median_of_labels(const SourcePtr& labels, int side);

}  // namespace isopleth
