#pragma once

#include <functional>

#include "isopleth/model.hpp"
#include "segment/tally.hpp"

namespace isopleth {

/// Writes a label for each pixel of a tile, 0 where it is left out, and counts them in `tally`
/// unless that is null.
using Labeler = std::function<void(const Tile& tile, void* labels, Tally* tally)>;

/// For one channel of 8 or 16 bits. It counts nothing: a histogram does that faster.
Labeler level_labeler(const Model::Classes& classes, PixelType type);

/// For one channel of any type. It leaves out NaN and infinity itself.
Labeler threshold_labeler(const Model::Classes& classes);

}  // namespace isopleth
