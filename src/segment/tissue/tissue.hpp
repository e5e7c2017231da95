#pragma once

// `segment`, `fit` and `predict` with the options `smooth` and `bias_field`.

#include <functional>

#include "segment/fit.hpp"
#include "segment/tissue/restoration.hpp"

namespace isopleth {

/// Fits the `denoised` or else the `flattened` versions of a study's images.
using RestoredFit = std::function<Fit(bool denoised, const SegmentOptions& options)>;

Model fit_restored(const RestoredFit& fit, const SegmentOptions& options);

Model fit_tissue(const std::vector<SourcePtr>& images, const SegmentOptions& options);
Segmentation segment_tissue(const SourcePtr& image, const SegmentOptions& options);
Segmentation predict_tissue(const Model& model, const SourcePtr& image,
                            const SegmentOptions& options);

}  // namespace isopleth
