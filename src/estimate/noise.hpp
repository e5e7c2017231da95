#pragma once

#include "grid/grid.hpp"

namespace isopleth {

/// The standard deviation of white noise inside the mask, from the diagonal differences of a
/// sample of 2x2 blocks. Edges in up to a fifth of the blocks hardly move it.
double estimate_noise(const Grid<float>& grid, const Mask& mask = {});

/// The same for images, such as print, with edges in up to half of the blocks. The corners of a
/// block are `lag` pixels apart.
double estimate_noise_among_edges(const Grid<float>& grid, const Mask& mask, std::int64_t lag);

}  // namespace isopleth
