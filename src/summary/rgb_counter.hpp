#pragma once

#include <memory>
#include <vector>

#include "image/tile.hpp"
#include "summary/color_cells.hpp"

namespace isopleth {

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
