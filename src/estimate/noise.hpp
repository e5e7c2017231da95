#pragma once

#include "grid/grid.hpp"

namespace isopleth {

/// The standard deviation of white noise inside the mask, from the diagonal differences of a
/// sample of 2x2 blocks. Edges in up to a fifth of the blocks hardly move it.
double estimate_noise(const Grid<float>& grid, const Mask& mask = {});

/// The same from the sizes of such differences, halved, for images with edges in up to half of the
/// blocks, such as print.
double noise_among_edges(std::vector<float> differences);

}  // namespace isopleth
