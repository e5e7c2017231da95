#pragma once

// Objects like those that a user painted. The finder's outlines are better than any that a class of
// pixels gives, so the painted classes choose among them, and stand in only where they fail.

#include "grid/runs.hpp"
#include "segment/fit.hpp"

namespace isopleth::detection {

struct PaintedObjects {
  /// Numbered in reading order.
  std::vector<Runs> frames;
  std::vector<std::string> notices;
};

/// `fit` is that of the image's strokes, and `outlines` has what the finder saw in each frame. The
/// objects have the number `label`, or else all but the one that looks like the background's.
PaintedObjects objects_like_painted(const LocalImage& image, const Fit& fit,
                                    std::vector<Runs> outlines, std::optional<int> label,
                                    const PerAxis& spacing, const Execution& execution);

}  // namespace isopleth::detection
