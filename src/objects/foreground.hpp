#pragma once

#include "grid/runs.hpp"
#include "objects/signal.hpp"
#include "objects/split.hpp"

namespace isopleth {

struct ObjectPixels {
  /// The connected parts.
  Runs parts;
  SeamHints seams;
};

/// Draws each object's edge at half of its own height, fills its dim spots, and drops specks.
ObjectPixels outline_objects(const Signal& signal, const Mask& valid, const PerAxis& spacing,
                             const Execution& execution);

}  // namespace isopleth
