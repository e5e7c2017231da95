#pragma once

#include "image/tile.hpp"

namespace isopleth {

/// The median over a square of odd side, slice by slice, of uint8 or uint16 labels from 1 on.
/// The image's edge is repeated. Pixels that are left out stay 0 and do not count; of two middle
/// labels the lower wins.
SourcePtr median_of_labels(const SourcePtr& labels, int side);

}  // namespace isopleth
