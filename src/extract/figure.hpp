#pragma once

#include "extract/box_view.hpp"

namespace isopleth {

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

}  // namespace isopleth
