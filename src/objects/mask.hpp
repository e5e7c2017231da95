#pragma once

#include <optional>

#include "grid/runs.hpp"

namespace isopleth::detection {

struct MaskPixels {
  /// Not yet connected.
  Runs runs;
  bool bright = true;
};

/// The objects' pixels if one frame is a mask, with one channel of at most two values.
///
/// Unless `bright` says which they are, they have the higher value. Only where that covers most of
/// the image and of its border, and the values are not 0 and 1, are they dark marks on a bright
/// page.
std::optional<MaskPixels> pixels_of_mask(const ImageView& frame, std::optional<bool> bright,
                                         const Execution& execution);

/// The same if it holds little but single pixels on one exact value. No camera is that free of
/// noise, so they are not hot pixels.
std::optional<MaskPixels> lone_dots(const ImageView& frame, std::optional<bool> bright,
                                    const Execution& execution);

/// The pixels of one frame of one channel that count and have this value.
Runs runs_of_value(const ImageView& frame, double value, const Execution& execution);

}  // namespace isopleth::detection
