#pragma once

#include <cstdint>
#include <vector>

#include "image/tile.hpp"
#include "summary/value_cells.hpp"

namespace isopleth {

/// Counts the values of one channel of 8 or 16 bits.
class LevelCounter {
 public:
  /// `pixels` is the size of the whole image, which decides how large a table pays.
  LevelCounter(PixelType type, std::int64_t pixels);

  /// `row` has no left-out pixels.
  void add(const Tile& row);
  ValueCells finish();

 private:
  void add_bytes(const std::uint8_t* values, std::size_t count);
  void add_words(const std::uint16_t* values, std::size_t count);
  ValueCells take_cells();

  PixelType type_;
  bool counts_pairs_;
  /// 16-bit levels, pairs of 8-bit levels, or several copies of the 8-bit levels.
  std::vector<std::uint32_t> table_;
  std::vector<std::uint32_t> bytes_;
  std::size_t pending_ = 0;
  ValueCells cells_;
};

}  // namespace isopleth
