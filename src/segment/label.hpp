#pragma once

#include "segment/fit.hpp"
#include "segment/labelers.hpp"

namespace isopleth {

/// Labels an image in one pass, with labels of `label_type(fit.model.k())`. The fit's points, if
/// it has any, must be those of this image: they can save counting its pixels again.
Tally label_image(const LocalImage& image, const Fit& fit, TileSink& labels,
                  const Execution& execution);

/// How far around a chunk that reads.
Position label_border(const Fit& fit, const Shape& image);

/// Each pixel's membership in each class of a fuzzy model or a mixture, as float32; all 0 where it
/// is left out.
SourcePtr memberships_of(const LocalImage& image, const Fit& fit, const Execution& execution);

/// The same of prepared values.
SourcePtr all_memberships(const SourcePtr& values, const Model& model);

/// Each class's share of each pixel, as float32; all 0 where it is left out. It reads one pixel
/// further than the labels do.
SourcePtr fractions_of(const LocalImage& image, const Fit& fit, const Execution& execution);

/// The labels after all spatial steps, in the whole image's coordinates.
SourcePtr labels_in_context(const LocalImage& image, const Fit& fit, const Execution& execution);

/// The labels of whole frames, in which each patch of fewer pixels has joined its largest neighbor.
/// Pixels touch by their sides. It takes a pass, and holds the labels as runs.
SourcePtr sieved_labels(const TileSource& labels, const Region& frames, int min_pixels,
                        const Execution& execution);

/// The gains of the bias field, as float32, and each frame's black levels.
SourcePtr field_of(const LocalImage& image, const Fit& fit);
std::vector<std::vector<double>> black_levels_of(const Correction& correction);

/// A result with the model and the figures, but without pixels.
Segmentation describe_classes(const Model& model, const Tally& tally);

/// For the result of a model that was fitted elsewhere: a notice if the image lies far off its
/// classes, as one of 16 bits does for a model of 8. Otherwise nothing.
std::vector<std::string> misfit_notices(const Segmentation& result);

/// As `describe_classes`, for labels that are not kept.
Segmentation count_classes(const LocalImage& image, const Fit& fit, const Execution& execution);

/// The centers of that result, ahead of it. Where they are the labels' means, that takes a pass.
Centers final_centers(const LocalImage& image, const Fit& fit, const Execution& execution);

/// With all the pixels that the options ask for. `tally` takes what the figures come from.
Segmentation label_in_memory(const LocalImage& image, const Fit& fit, const SegmentOptions& options,
                             const Execution& execution, Tally& tally);

}  // namespace isopleth
