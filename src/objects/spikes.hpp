#pragma once

#include "grid/grid.hpp"

namespace isopleth {

/// Takes out hot and dead pixels: no value may go beyond those of all its neighbors in the slice.
Grid<float> without_spikes(const Grid<float>& channel, const Execution& execution);

/// Noise below one step of the values shows only as spikes of that step. This is the noise that
/// they stand for, or 0 if they are too few. `calm` is the channel without its spikes.
float rounding_noise(const Grid<float>& channel, const Grid<float>& calm);

}  // namespace isopleth
