#pragma once

#include "image/tile.hpp"
#include "summary/sample.hpp"

namespace isopleth {

/// How far around a pixel, within its slice, its row looks.
inline constexpr int neighborhood_radius = 1;

/// An empty sample, with the row size and capacity for this many channels.
PixelSample empty_neighborhoods(int channels);

/// Adds the sampled pixels of `box`. `tile` covers it, grown by the radius where the image allows.
void add_neighborhoods(PixelSample& sample, const Box& box, const Tile& tile);

}  // namespace isopleth
