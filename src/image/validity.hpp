#pragma once

#include <optional>

#include "image/tile.hpp"

namespace isopleth {

/// The tile's `valid` bytes, with NaN, infinity and `nodata` left out too. Null if all count.
const std::uint8_t* find_valid(const Tile& tile, std::optional<double> nodata, Scratch& scratch);

/// The pixels of `tile` that count, as one row.
Tile valid_pixels(const Tile& tile, Scratch& scratch);

/// Sets the items of the pixels that are left out to 0. `valid` may be null.
void clear_left_out(const std::uint8_t* valid, std::size_t pixels, void* items,
                    std::size_t item_size);

}  // namespace isopleth
