#pragma once

// From a figure to its outline at the original size, and from a point to a box.

#include <optional>

#include "extract/figure.hpp"
#include "grid/runs.hpp"

namespace isopleth::cutout {

struct PixelPlace {
  std::int64_t y = 0;
  std::int64_t x = 0;
};

/// One piece of the figure at the image's own resolution, as runs within the view's window.
Runs cut_out(const BoxView& view, const Mask& figure, std::optional<PixelPlace> point,
             const Execution& execution);

/// Of the pieces, connected by sides or corners, keeps the one that holds `point`, if any does, or
/// else the largest.
void keep_one_piece(Runs& runs, std::optional<PixelPlace> point);

/// 0 where no run is, also outside the grid.
std::uint32_t label_at(const Runs& runs, PixelPlace place);

/// A box around the object at `point` of a 2-D image. Squares of many sizes are tried, and the
/// object that stands out best, and that most of them agree on, gives the box.
Box box_around_point(const ImageView& image, PixelPlace point, const Execution& execution);

}  // namespace isopleth::cutout
