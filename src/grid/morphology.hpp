#pragma once

#include "grid/grid.hpp"

namespace isopleth {

/// How many pixels a window reaches from its center along (z, y, x).
using Reach = std::array<std::int64_t, 3>;

/// The largest value in a box around each pixel, as far as the box lies in the image.
Grid<float> sliding_maximum(const Grid<float>& grid, const Reach& reach,
                            const Execution& execution = {});
Grid<float> sliding_minimum(const Grid<float>& grid, const Reach& reach,
                            const Execution& execution = {});

/// The mask without the pixels within `reach` of its outside.
Mask eroded(const Mask& mask, const Reach& reach, const Execution& execution = {});

}  // namespace isopleth
