#pragma once

#include "isopleth/image.hpp"

namespace isopleth {

// Images are 2-D here, and none is made larger.

/// The same proportions in at most about `pixels`.
Shape thumbnail_shape(const Shape& shape, double pixels);

/// Each pixel has the value and the mask of the one under its center.
Image pick_thumbnail(const Image& image, const Shape& shape);

/// Each pixel of a uint8 picture is the mean of those that it covers.
Image average_thumbnail(const Image& picture, const Shape& shape);

}  // namespace isopleth
