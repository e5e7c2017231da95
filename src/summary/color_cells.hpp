#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "summary/points.hpp"

namespace isopleth {

inline constexpr int max_grid_channels = 4;

struct ColorCell {
  /// The channels' bits interleaved, less those that the grid drops.
  std::uint64_t key = 0;
  std::uint64_t count = 0;
  std::array<std::uint64_t, max_grid_channels> sums{};
  /// On request, the cell's lowest pixel, packed into one word.
  std::uint64_t least = 0;
};

/// Two to four channels of 8 or 16 bits: the occupied cells of the finest grid that has at most
/// `capacity` of them. Each step from one grid to the next drops one bit of one channel.
struct ColorCells {
  int channels = 3;
  /// Added to signed values to make them positive.
  int bias = 0;
  bool is_rgb8 = false;
  bool keeps_least = false;
  std::size_t capacity = 0;
  int dropped_bits = 0;
  /// By ascending key.
  std::vector<ColorCell> cells;
};

/// 8-bit RGB is counted color by color in blocks of 4 x 4 x 4. With more blocks than this, the
/// blocks themselves are fine enough, and far cheaper to count.
inline std::size_t rgb8_block_limit(std::size_t capacity) {
  return capacity * 3 / 16;
}
inline constexpr int rgb8_block_bits = 6;

/// A pixel in one word: channel c in the bits from 16 c on.
inline std::uint64_t unpack_channel(std::uint64_t color, int channel) {
  return color >> (16 * channel) & 0xFFFF;
}

/// The key of a packed pixel on the finest grid.
std::uint64_t interleave_bits(std::uint64_t color, int channels);

/// The bits of a packed pixel that a grid keeps.
std::uint64_t kept_bits(int dropped_bits, int channels);

void merge(ColorCells& cells, ColorCells other);

Points to_points(const ColorCells& cells);

}  // namespace isopleth
