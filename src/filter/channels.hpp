#pragma once

#include <vector>

#include "image/tile.hpp"

namespace isopleth {

/// The listed channels, in that order; one may be listed several times.
SourcePtr pick_channels(const SourcePtr& input, const std::vector<int>& channels);

/// The luma of three channels, or the mean of any other number, in the input's type.
/// Integers are rounded half up, and floats too if `round_floats`.
SourcePtr to_gray(const SourcePtr& input, bool round_floats);

}  // namespace isopleth
