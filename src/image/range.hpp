#pragma once

#include <vector>

#include "image/tile.hpp"

namespace isopleth {

struct ValueRange {
  double lowest = 0;
  double highest = 0;
};

/// For each channel of a tile that has pixels, none of them left out.
std::vector<ValueRange> channel_ranges(const Tile& tile);

}  // namespace isopleth
