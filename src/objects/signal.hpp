#pragma once

#include <optional>

#include "objects/contrast.hpp"

namespace isopleth {

/// Contrast that is blurred just enough for the objects to stand clear of the noise.
struct Signal {
  /// 0 on the background.
  Grid<float> values;
  /// The typical value within objects.
  float level = 0;
  /// The standard deviation of the background.
  float noise = 0;
  /// The share of the pixels that stand out.
  double share = 0;
};

/// Nothing if no blur makes anything stand out.
std::optional<Signal> find_signal(const Contrast& contrast, const Mask& valid,
                                  const PerAxis& spacing, const Execution& execution);

}  // namespace isopleth
