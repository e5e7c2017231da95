#pragma once

#include <string_view>

#include "image/tile.hpp"

namespace isopleth {

/// The orientation, 1 to 8, in a block of EXIF data; 1 if it has none or is damaged.
int exif_orientation(std::string_view exif);

Shape upright_shape(Shape stored, int orientation);
/// Where a box of the upright image lies in the stored one.
Box stored_box(Box box, const Shape& upright, int orientation);

/// The image, with its mask and spacing, as an EXIF or TIFF orientation displays it.
Image turn_upright(const Image& stored, int orientation, int threads);

}  // namespace isopleth
