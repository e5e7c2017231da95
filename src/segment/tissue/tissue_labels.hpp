#pragma once

#include "segment/tissue/restoration.hpp"

namespace isopleth {

/// Labels a restored image by a model and the spatial prior, and measures the classes as they end.
Segmentation label_tissue(const Restoration& image, const Model& model,
                          const SegmentOptions& options);

}  // namespace isopleth
