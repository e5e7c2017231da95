#pragma once

#include <span>

#include "io/palette.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// An RGB picture of the image with a line just inside the edge of each label above 0; for a
/// volume, three slices. `labels` has the image's shape and is uint8, uint16 or uint32.
///
/// Label n has `colors[(n - 1) % colors.size()]`, so one color serves all. Without colors,
/// neighbors get different bright ones.
Image outline_picture(const Image& image, const Image& labels, std::span<const Color> colors = {},
                      const Execution& execution = {});

}  // namespace isopleth
