#pragma once

// Objects whose pixels are given, and need no finding. Only their runs are held, not the image.

#include <optional>

#include "grid/runs.hpp"
#include "segment/fit.hpp"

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
/// page. Of booleans, even a frame that is all true is an object.
std::optional<MaskPixels> pixels_of_mask(const TileSource& frame, bool boolean,
                                         std::optional<bool> bright, const Execution& execution);

/// The same if it holds little but single pixels on one exact value. No camera is that free of
/// noise, so they are not hot pixels.
std::optional<MaskPixels> lone_dots(const TileSource& frame, std::optional<bool> bright,
                                    const Execution& execution);

/// The pixels of one class in each frame, or of all `others`; none if the fit has no such class.
std::vector<Runs> pixels_of_class(const LocalImage& image, const Fit& fit, int label,
                                  const Execution& execution, bool others = false);

}  // namespace isopleth::detection
