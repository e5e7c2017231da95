#pragma once

#include <string_view>

#include "isopleth/image.hpp"

namespace isopleth {

/// The orientation, 1 to 8, in a block of EXIF data; 1 if it has none or is damaged.
int exif_orientation(std::string_view exif);

/// The image, with its mask and spacing, as an EXIF or TIFF orientation displays it.
Image turn_upright(const Image& stored, int orientation, int threads);

}  // namespace isopleth
