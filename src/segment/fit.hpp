#pragma once

#include "isopleth/segment.hpp"
#include "segment/strokes.hpp"
#include "segment/study.hpp"

namespace isopleth {

struct Fit {
  Model model;
  /// What the model was fitted to.
  Points points = {};
  /// Of the first image.
  Correction correction = {};
  /// The images whose intensities do not match the others'.
  std::vector<std::size_t> mismatched = {};
  /// Of the one image that is labeled.
  Strokes strokes = {};
  std::shared_ptr<const KeptFeatures> features = nullptr;
};

/// Measures and summarizes the study, and runs the options' method on the result.
Fit fit_study(const Study& study, const SegmentOptions& options, const Execution& execution);

/// All that labeling one image needs: the `given` model with the steps that the options add, or
/// else the fit of `study`, which holds that image alone.
Fit plan_labeling(const StudyImage& image, const Study& study, const Model* given,
                  const SegmentOptions& options, const Execution& execution);

/// The same from the image's own strokes.
Fit plan_painted(PaintedImage image, const SegmentOptions& options, const Execution& execution);

}  // namespace isopleth
