#pragma once

#include "isopleth/image.hpp"

namespace isopleth {

/// Unevenly spaced slices on an upright grid that is as fine as the closest two. Each plane is a
/// copy of the nearest slice, moved by whole pixels to undo a tilt; around it is 0, left out.
Image on_even_slices(const ImageView& image, const Geometry& geometry);

/// The inverse, if `other` lies on the even grid of `uneven`; otherwise `other` itself.
Image back_on_uneven_slices(const Image& uneven, Image other);

}  // namespace isopleth
