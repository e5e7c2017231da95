#pragma once

#include "grid/grid.hpp"

namespace isopleth {

/// The pixels of one row from `begin` up to `end`, which have one label.
struct Run {
  std::int32_t begin;
  std::int32_t end;
  std::uint32_t label;
};

/// The labels above 0 of a grid, as runs in reading order.
struct Runs {
  Shape shape;
  std::vector<Run> all;
  /// Where each row's runs start in `all`, and then its size.
  std::vector<std::uint32_t> row_starts;
  /// The highest label.
  std::uint32_t count = 0;

  std::int64_t rows() const { return shape.depth * shape.height; }
  std::span<const Run> row(std::int64_t index) const {
    return {all.data() + row_starts[index], all.data() + row_starts[index + 1]};
  }
};

/// With so many runs in each row, or none if `row_sizes` is empty; `all` may bring them. Throws
/// Error if they are too many to number.
Runs make_runs(const Shape& shape, std::vector<std::uint32_t> row_sizes = {},
               std::vector<Run> all = {});

/// Calls `visit(i, k)` with the places in `runs.all` of each run of `row` and each run of `other`
/// that have a common column, or with a `slack` of 1 adjacent columns.
template <class Visit>
void for_touching_runs(const Runs& runs, std::int64_t row, std::int64_t other, int slack,
                       Visit visit) {
  const Run* all = runs.all.data();
  std::uint32_t first = runs.row_starts[other];
  const std::uint32_t last = runs.row_starts[other + 1];
  for (std::uint32_t i = runs.row_starts[row], end = runs.row_starts[row + 1]; i < end; ++i) {
    const Run run = all[i];
    while (first < last && all[first].end + slack <= run.begin) ++first;
    for (std::uint32_t k = first; k < last && all[k].begin < run.end + slack; ++k) visit(i, k);
  }
}

/// Calls `visit(axis, run, neighbor)` for the runs of `row` and those that touch them in the slice
/// before (axis 0) or the row before (axis 1).
template <class Visit>
void for_earlier_neighbors(const Runs& runs, std::int64_t row, int slack, Visit visit) {
  const std::int64_t height = runs.shape.height;
  for (const int axis : {0, 1}) {
    if (axis == 0 ? row < height : row % height == 0) continue;
    for_touching_runs(
        runs, row, row - (axis == 0 ? height : 1), slack,
        [&](std::uint32_t i, std::uint32_t k) { visit(axis, runs.all[i], runs.all[k]); });
  }
}

/// The pixels inside the mask, or else those outside, with label 1.
Runs runs_of(const std::uint8_t* mask, const Shape& shape, bool inside, const Execution& execution);
inline Runs runs_of(const Mask& mask, bool inside = true, const Execution& execution = {}) {
  return runs_of(mask.data(), mask.shape(), inside, execution);
}
Runs runs_of(const Grid<std::uint32_t>& labels, const Execution& execution = {});

/// The number of pixels of each label, from 0.
std::vector<std::int64_t> label_sizes(const Runs& runs);

/// The tightest box around runs that are not empty.
Box bounds_of(const Runs& runs);

/// Drops the labels that are not marked, and numbers the others in their order.
Runs keep_labels(const Runs& runs, const std::vector<bool>& kept);

/// Writes all pixels as values of `type`, which is unsigned and holds the labels plus `offset`.
void paint_runs(const Runs& runs, PixelType type, void* pixels, const Execution& execution = {},
                std::uint32_t offset = 0);
Parts parts_of(const Runs& runs, const Execution& execution = {});

}  // namespace isopleth
