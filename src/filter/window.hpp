#pragma once

// Filters over a square window.

#include "image/tile.hpp"

namespace isopleth {

inline constexpr int max_box_side = 63;

/// The mean over a square of one uint8 channel, rounded half up, slice by slice. Pixels beyond the
/// image count as 0; those that are left out do not count.
SourcePtr box_filter(const SourcePtr& input, int side);

/// The median over a square of odd side, slice by slice, of uint8 or uint16 labels from 1 on.
/// The image's edge is repeated. Pixels that are left out stay 0 and do not count; of two middle
/// labels the lower wins.
SourcePtr median_of_labels(const SourcePtr& labels, int side);

inline constexpr int max_reconstruction = 64;

/// An opening and then a closing by reconstruction with a 3 x 3 square, slice by slice and channel
/// by channel. Each grows back for `steps` pixels. Pixels that are left out take no part.
SourcePtr smooth_by_reconstruction(const SourcePtr& input, int steps);
constexpr int reconstruction_border(int steps) {
  return steps > 0 ? 2 * (steps + 1) : 0;
}

/// The median of each float32 channel over a 3 x 3 square, scaled so that a pixel's add up to 1.
/// The image's edge is repeated, and a neighbor that is left out counts as the pixel itself.
SourcePtr median_of_shares(const SourcePtr& shares);

/// For each pixel of `box`, the commonest label in a square of odd side, if it has one in `quorum`
/// of the votes. `labels` covers those squares, and has 0 for the pixels that are left out.
void majority_labels(const Tile& labels, const Box& box, int side, int quorum, void* out,
                     Scratch& scratch);

/// Copies the part of `from`, an item of `size` bytes for each pixel of `around`, that is in `box`.
void copy_part(const void* from, const Box& around, const Box& box, std::size_t size, void* to);
/// The same for the valid bytes of a tile; null if it has none.
const std::uint8_t* valid_within(const Tile& tile, const Box& box, Scratch& scratch);

}  // namespace isopleth
