#pragma once

#include <span>

#include "malaria/cells.hpp"

namespace isopleth::smear {

/// One cell with a margin, on a grid over the same field as that of the outlines.
struct CellPatch {
  Box box;
  /// As large as the box. The outline is smoothed, so that it shows no steps when enlarged.
  Mask inside;
};

CellPatch patch_of(const SeparatedCells& cells, std::size_t index, const Shape& shape);

/// An image of this shape with n on the cell `order[n - 1]`.
Image paint_cells(const SeparatedCells& cells, std::span<const std::size_t> order,
                  const Shape& shape, const Execution& execution);

}  // namespace isopleth::smear
