#pragma once

#include <functional>

#include "objects/survey.hpp"

namespace isopleth::detection {

struct Finding {
  /// "bright", "dark" or "color".
  std::string foreground;
  double confidence = 1;
};

/// Gets outlines in the image's coordinates, and the row above which no later one will reach.
/// Outlines may overlap or repeat each other; the earlier one is then the better.
using TakeOutlines =
    std::function<void(std::span<const Patch> outlines, std::int64_t settled_rows)>;

/// Finds the objects of one frame of any size, in memory that does not grow with it. With `flood`,
/// outlines take in all that hangs together with them.
Finding find_objects(const SourcePtr& frame, const PerAxis& spacing, const Hints& hints, bool flood,
                     const TakeOutlines& take, const Execution& execution);

}  // namespace isopleth::detection
