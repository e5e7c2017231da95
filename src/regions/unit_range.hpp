#pragma once

#include <vector>

#include "image/tile.hpp"

namespace isopleth {

/// Maps an image's values, less the extremes, onto 0 to 1, so that their scale and offset do not
/// matter. Three channels share one map, as they are colors; any others get one each.
class UnitRange {
 public:
  /// The source is a 2-D image.
  explicit UnitRange(const TileSource& source);

  /// `count` pixels of the tile from `first` on, each channel to its own plane. Pixels that are
  /// left out become 0.
  void convert(const Tile& tile, std::size_t first, std::size_t count,
               std::span<float* const> planes) const;

 private:
  // Values are halved first, so that no difference overflows.
  std::vector<double> half_lows_;
  std::vector<double> gains_;
};

}  // namespace isopleth
