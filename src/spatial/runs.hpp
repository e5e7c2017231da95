#pragma once

#include "spatial/grid.hpp"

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

/// The pixels inside the mask, or else those outside, with label 1.
Runs runs_of(const Mask& mask, bool inside = true, const Execution& execution = {});
Runs runs_of(const Grid<std::uint32_t>& labels, const Execution& execution = {});

/// Writes all pixels as values of `type`, which is unsigned and holds the labels.
void paint_runs(const Runs& runs, PixelType type, void* pixels, const Execution& execution = {});
Parts parts_of(const Runs& runs, const Execution& execution = {});

}  // namespace isopleth
