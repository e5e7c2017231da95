#pragma once

#include <cmath>

#include "regions/merge_tree.hpp"
#include "regions/working_image.hpp"

namespace isopleth::cutout {

// An object is cut out along the parts that `regions` would merge.
using namespace merging;

/// The working image of a box and a margin around it.
struct BoxView {
  /// The box lies inside the 2-D image, which must outlive this.
  BoxView(const ImageView& image, const Box& inner, double pixels, const Execution& execution);

  bool inside(std::int64_t y, std::int64_t x) const {
    return std::abs(rows[y]) <= 1 && std::abs(columns[x]) <= 1;
  }

  /// The squared distance of a working pixel from the box's center: 1 in the middle of a side, or
  /// less toward a side at which the image's edge may have cut the object off.
  float remoteness(std::int64_t y, std::int64_t x) const {
    return row_remoteness[y] + column_remoteness[x];
  }

  Box box;
  /// The box with its margin.
  Box window;
  WorkingImage working;
  /// The places of the working pixels, from -1 to 1 across the box.
  std::vector<float> rows;
  std::vector<float> columns;
  std::vector<float> row_remoteness;
  std::vector<float> column_remoteness;
};

/// The box with `share` of its lengths added on each side, as far as the image reaches.
Box widened(const Box& box, double share, const Shape& image);

/// For each part, the mean score per pixel of the region that holds it, averaged over the cuts of
/// the tree from a few regions to a few hundred. `totals` are the parts' scores summed over their
/// pixels. So a part goes with those that it belongs to, at every scale.
std::vector<float> average_over_cuts(const MergeTree& tree, const std::vector<PartSums>& parts,
                                     std::vector<float> totals);

/// The object in a box, at the working size.
struct Figure {
  Mask mask;
  /// How little its colors occur around it, from 0 to 1.
  float separation = 0;
};

/// Tells the object from its background. `classes`, of any size, covers the view's window and
/// replaces the color classes; it may be empty. A plain window gives a mask of 0.
Figure find_figure(const BoxView& view, const Grid<std::uint16_t>& classes,
                   const Execution& execution);

}  // namespace isopleth::cutout
