#pragma once

#include "grid/grid.hpp"

namespace isopleth::detection {

/// The pixels of a dish, a well, a round field of view, or a picture with padding or a data bar
/// beside it; empty if there is no such thing. It may as well be one large object.
Mask find_field_of_view(const Grid<float>& signal, const Execution& execution);

/// Sets to NaN the cells of a `box` that lie outside the view.
void leave_out_beyond(const Mask& view, const Shape& view_zoom, const Box& box, const Shape& zoom,
                      Grid<float>& cells);

}  // namespace isopleth::detection
