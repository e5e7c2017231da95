#pragma once

#include "isopleth/image.hpp"

namespace isopleth {

/// In a label map that was drawn on a transparent layer, the background is a class: it becomes 0.
/// If visible pixels are 0 already, the transparent ones stay left out.
Image with_transparent_background(const Image& labels);

}  // namespace isopleth
