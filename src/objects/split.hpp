#pragma once

#include "grid/runs.hpp"

namespace isopleth {

/// What an image tells of the seams between objects, beyond their outline. Both may be empty.
struct SeamHints {
  /// Positive, and lower in the seams.
  Grid<float> brightness;
  /// The objects, less the dark lines that lead into them from outside.
  Mask cores;
};

/// Cuts connected parts where they have a waist, and numbers the pieces in reading order.
Runs split_touching(Runs parts, const SeamHints& hints, const PerAxis& spacing,
                    const Execution& execution);

}  // namespace isopleth
