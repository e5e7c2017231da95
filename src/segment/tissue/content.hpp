#pragma once

#include <vector>

#include "grid/grid.hpp"

namespace isopleth {

/// The pixels that can tell of noise and lighting: those that count and are not padding.
struct Content {
  /// Empty if that is all of them.
  Mask mask;
  /// The constant around a scan, such as the zeros outside a head; empty if there is none.
  std::vector<float> padding;
  /// Some tens of thousands of the pixels, evenly spread, as ascending indices.
  std::vector<std::size_t> sample;
};

Content find_content(const Planes& planes);

}  // namespace isopleth
