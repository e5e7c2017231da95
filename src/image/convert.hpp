#pragma once

#include "image/tile.hpp"

namespace isopleth {

/// `count` values of the tile from value `first` on, as doubles: in `buffer`, or in the tile
/// itself if it holds doubles.
const double* as_doubles(const Tile& tile, std::size_t first, std::size_t count, double* buffer);

/// `count` pixels of the tile from pixel `first` on, less `origin` (a value for each channel), as
/// one plane of floats for each channel. Planes start `plane_size` apart. A float must hold the
/// origin exactly, unless the values are wider than floats.
void as_float_planes(const Tile& tile, std::size_t first, std::size_t count, const double* origin,
                     float* planes, std::size_t plane_size);

}  // namespace isopleth
