#pragma once

#include "image/tile.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

struct ClassMeans {
  Centers centers;
  /// By label, so the first one counts the pixels that are left out.
  std::vector<std::int64_t> counts;
  /// About those centers.
  double sse = 0;
};

/// The classes that `labels` make of an image. `near` has a value near each class, which an empty
/// class keeps as its center. All do so if the means of one channel would not ascend.
ClassMeans measure_classes(const TileSource& image, const Image& labels, const Centers& near,
                           Execution execution);

}  // namespace isopleth
