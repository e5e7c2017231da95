#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "image/tile.hpp"
#include "summary/cell_map.hpp"
#include "summary/value_cells.hpp"
#include "summary/value_window.hpp"

namespace isopleth {

/// Gathers the values of one channel of floats or wide integers into ValueCells.
///
/// A value goes to a table over the busiest cells or, failing that, to a hash map. Now and then
/// both are settled into the sorted cells, which shows whether the grid must coarsen and where the
/// table belongs. When that happens changes the speed, but never the result.
class ValueCounter {
 public:
  ValueCounter(PixelType type, std::size_t capacity, bool keeps_least);

  /// `row` has no left-out pixels but NaN and infinity.
  void add(const Tile& row);
  std::int64_t non_finite() const { return non_finite_; }
  ValueCells finish();

 private:
  struct Cell {
    std::uint64_t key = 0;
    std::uint64_t count = 0;
  };
  struct WideCell {
    std::uint64_t key = 0;
    std::uint64_t count = 0;
    UInt128 excess = 0;
    double least = 0;
  };

  template <class T>
  void take_chunk(std::span<const T> values);
  template <class T>
  void add_chunk(std::span<const T> values);
  template <class T>
  void add_to_map(std::span<const T> values, std::uint64_t repeats);
  std::size_t exact_limit() const { return std::max(exact_value_limit, cells_.capacity); }
  /// Of the opening.
  std::size_t distinct_at_least();
  void start_counting();
  void settle();

  bool long_values_;
  /// The first values wait here: they tell which grid to start with.
  std::vector<double> opening_;
  /// A bit for the hash of each of the opening's first `values_seen_` values.
  std::vector<std::uint64_t> seen_;
  std::size_t values_seen_ = 0;
  std::size_t distinct_seen_ = 0;
  bool counting_ = false;
  ValueCells cells_;
  ValueWindow window_;
  CellMap<Cell> exact_map_;
  CellMap<WideCell> grid_map_;
  std::int64_t non_finite_ = 0;
  std::size_t misses_ = 0;
  std::size_t patience_ = 4096;
};

}  // namespace isopleth
