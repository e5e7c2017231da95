#pragma once

#include "isopleth/segment.hpp"
#include "segment/study.hpp"

namespace isopleth {

struct Fit {
  Model model;
  /// What the model was fitted to.
  Points points;
};

/// Measures and summarizes the study, and runs the options' method on the result.
Fit fit_study(const Study& study, const SegmentOptions& options, const Execution& execution);

}  // namespace isopleth
