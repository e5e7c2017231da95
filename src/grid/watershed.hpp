#pragma once

#include "grid/grid.hpp"

namespace isopleth {

// Water spreads to the 4 (in 3-D, 6) neighbors of a pixel, inside `mask` only; no pixel is kept as
// a dividing line. Heights must be finite there. They are rounded to `levels` even steps (at most
// 65,536) between the lowest and the highest, and equal ones are flooded in the order reached.

inline constexpr int default_flood_levels = 4096;

/// Grows the labels above 0 over the pixels that are 0, lowest first. What no seed reaches stays 0.
void watershed_from_seeds(const Grid<float>& heights, Grid<std::uint32_t>& labels,
                          const Mask& mask = {}, int levels = default_flood_levels);

/// The basins of the minima, lowest first. A basin that overflows less than `least_depth` above its
/// bottom is joined with the one that it meets.
Parts watershed(const Grid<float>& heights, double least_depth = 0, const Mask& mask = {},
                int levels = default_flood_levels);

}  // namespace isopleth
