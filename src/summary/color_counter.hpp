#pragma once

#include "image/tile.hpp"
#include "summary/cell_map.hpp"
#include "summary/color_cells.hpp"

namespace isopleth {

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

}  // namespace isopleth
