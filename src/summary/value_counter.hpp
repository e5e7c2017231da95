#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "image/tile.hpp"
#include "summary/cell_map.hpp"
#include "summary/value_cells.hpp"

namespace isopleth {

/// A plain table over the busiest stretch of a grid, so that most values need no hash look-up.
class ValueWindow {
 public:
  /// The most values that one call to `add` takes.
  static constexpr std::size_t chunk = 1024;

  /// Takes no values.
  ValueWindow() = default;
  /// Placed over most of `cells`, if a table can cover them. It will get doubles if `long_values`,
  /// or else floats.
  ValueWindow(const ValueCells& cells, bool long_values);

  /// Counts the values that the table has a place for, and returns the others, in `missed` or
  /// where they were. Call `take_cells` before the next one if the window is `full`.
  template <class T>
  std::span<const T> add(std::span<const T> values, T* missed);
  bool full() const { return full_; }

  /// Empties the window into cells on the grid of those that it was placed over.
  ValueCells take_cells();

 private:
  ValueCells pattern_;
  int grid_ = 0;
  double first_ = 0;
  /// For each cell, and one more for the misses: a count above the sum of the offsets' high halves.
  std::vector<std::uint64_t> high_;
  std::vector<std::uint64_t> low_;
  /// For exact values off the grid, such as levels over 255: the first in a cell claims it, and
  /// `low_` holds its offset.
  bool claims_ = false;
  std::size_t unchecked_ = 0;
  bool full_ = false;
};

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
