#pragma once

#include <functional>

#include "image/tile.hpp"

namespace isopleth {

/// Writes a new pixel for each pixel of a tile. Those that are left out may hold anything.
using PixelFunction = std::function<void(const Tile& tile, void* out)>;

/// A filter whose pixels, of `channels` values of `type`, each depend on one pixel of `input`.
SourcePtr map_pixels(SourcePtr input, PixelType type, int channels, PixelFunction function);

}  // namespace isopleth
