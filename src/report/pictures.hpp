#pragma once

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

// Labels are uint8 or uint16 here, and have the image's shape.

/// An RGB picture: the image's brightness, tinted with each label's color. For a volume, three
/// slices.
Image overlay_picture(const Image& image, const Image& labels, const Execution& execution = {});

/// Each pixel as its class's center, in `type`. Pixels that are left out are 0, or NaN in floats.
Image quantized_image(const Image& labels, const Centers& centers, PixelType type);

/// 255 where the pixel has this label, 0 elsewhere.
Image class_mask(const Image& labels, int label);

}  // namespace isopleth
