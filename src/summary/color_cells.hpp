#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "image/tile.hpp"
#include "summary/cell_map.hpp"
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

/// Gathers pixels into ColorCells through a hash map.
class ColorCounter {
 public:
  /// Continues `cells`, which describe the pixels to come.
  explicit ColorCounter(ColorCells cells) : cells_(std::move(cells)) {}

  /// `row` has no left-out pixels.
  void add(const Tile& row);
  ColorCells finish();

 private:
  /// Half a cache line. Each sum holds two channels, so a cell is settled before it has 2^16
  /// pixels.
  struct Cell {
    std::uint64_t key = 0;
    std::uint64_t count = 0;
    std::uint64_t even_sums = 0;
    std::uint64_t odd_sums = 0;
  };
  struct LeastCell : Cell {
    std::uint64_t least = 0;
  };

  template <class MapCell>
  void add_colors(CellMap<MapCell>& map, const std::uint64_t* colors, std::size_t count);
  template <class MapCell>
  void spill(MapCell& cell);
  template <class MapCell>
  void drop_bit(CellMap<MapCell>& map);
  void settle();

  ColorCells cells_;
  CellMap<Cell> map_;
  CellMap<LeastCell> least_map_;
  std::vector<ColorCell> spilled_;
};

/// What ColorCounter does, for 8-bit RGB and with plain tables: three times as fast.
class RgbCounter {
 public:
  explicit RgbCounter(ColorCells cells);

  /// `row` has no left-out pixels.
  void add(const Tile& row);
  ColorCells finish();

 private:
  /// Returns how many it took before the blocks grew too many.
  std::size_t count_colors(const std::uint32_t* keys, std::size_t count);
  void count_blocks(const std::uint32_t* keys, std::size_t count);
  void spill(std::uint32_t block);
  void settle_colors();
  void settle_blocks();

  ColorCells cells_;
  /// While blocks are few: where each has its 64 counts in `colors_`, counted from 1.
  std::vector<std::uint16_t> block_places_;
  std::vector<std::uint32_t> used_blocks_;
  std::vector<std::uint32_t> colors_;
  std::size_t pending_ = 0;
  /// Then, for each block: its count above three sums of offsets within it.
  std::shared_ptr<std::byte> blocks_;
  std::vector<ColorCell> spilled_;
};

}  // namespace isopleth
