#pragma once

#include "extract/cut_out.hpp"

namespace isopleth {

/// A box around the object at `point` of a 2-D image. Squares of many sizes are tried, and the
/// object that stands out best, and that most of them agree on, gives the box.
Box box_around_point(const ImageView& image, PixelPlace point, const Execution& execution);

}  // namespace isopleth
