#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "image/tile.hpp"
#include "summary/points.hpp"

namespace isopleth {

__extension__ using UInt128 = unsigned __int128;

/// Up to this many distinct values of one channel are always kept apart.
inline constexpr std::size_t exact_value_limit = 65536;

/// The values of one channel: each distinct one with its count or, if there are too many, the
/// occupied cells of the finest power-of-two grid that has at most `capacity` of them.
///
/// A cell is a double with its low bits cleared, so it never spans two exponents, and the cleared
/// bits add up exactly. The cells therefore depend on the values alone, not on their order.
struct ValueCells {
  std::size_t capacity = 0;
  /// Cells are 2^grid wide. Without it, each is one value.
  std::optional<int> grid;
  /// Ascending: the end of each cell that is nearer to zero.
  std::vector<double> edges;
  std::vector<double> counts;
  /// With a grid, the sum of the cleared bits.
  std::vector<UInt128> excess;
  /// With a grid, and only on request: the lowest value in each cell.
  std::vector<double> least;
  bool keeps_least = false;

  std::size_t size() const { return edges.size(); }
};

/// The low bits of a double that a cell of width 2^grid clears.
inline std::uint64_t cleared_bits(std::uint64_t bits, int grid) {
  const int exponent = static_cast<int>(bits >> 52 & 0x7FF);
  const int count = grid + 1075 - (exponent > 0 ? exponent : 1);
  return count <= 0 ? 0 : (std::uint64_t{1} << (count < 52 ? count : 52)) - 1;
}

/// A key that sorts as the double with these bits does.
inline std::uint64_t ascending_key(std::uint64_t bits) {
  return bits >> 63 != 0 ? ~bits : bits | std::uint64_t{1} << 63;
}

/// The finest grid on which the ascending `edges` occupy at most `capacity` cells.
int finest_grid(const std::vector<double>& edges, std::size_t capacity);

void merge(ValueCells& cells, ValueCells other);

Points to_points(ValueCells cells);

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
