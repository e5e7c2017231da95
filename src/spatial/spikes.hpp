#pragma once

#include "spatial/grid.hpp"

namespace isopleth {

/// Takes out hot and dead pixels: no value may go beyond those of all its neighbors in the slice.
Grid<float> without_spikes(const Grid<float>& channel, const Execution& execution);

}  // namespace isopleth
