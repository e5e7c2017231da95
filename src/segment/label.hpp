#pragma once

#include "isopleth/execution.hpp"
#include "isopleth/model.hpp"
#include "segment/tally.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// Labels an image by a model, in one pass, with labels of `label_type(model.k())`.
/// `own_points`, if the model was fitted to this image alone, can save counting the pixels again.
Tally label_image(const SourcePtr& image, const Model& model, TileSink& labels,
                  const Execution& execution, const Points* own_points = nullptr);

/// Counts labels from any source, and their pixels' squared distances from their centers.
void tally_labels(const Tile& pixels, const void* labels, const Centers& centers, Tally& tally);

}  // namespace isopleth
