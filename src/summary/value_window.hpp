#pragma once

#include <cstdint>
#include <span>
#include <vector>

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

}  // namespace isopleth
