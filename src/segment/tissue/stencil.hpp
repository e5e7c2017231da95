#pragma once

#include <vector>

#include "grid/grid.hpp"

namespace isopleth {

struct Neighbor {
  std::int64_t z = 0;
  std::int64_t y = 0;
  std::int64_t x = 0;
  /// 1 for the nearest ones, and falling with the squared distance.
  float weight = 0;
};

/// The pixels that share a side or an edge with a pixel: 8 in 2-D, 18 in 3-D, less those that
/// `spacing` puts too far away to matter. With a `lag` above 1, they are that many pixels away.
std::vector<Neighbor> stencil_of(const Shape& shape, const PerAxis& spacing, std::int64_t lag);

inline bool lies_in(const Shape& shape, std::int64_t z, std::int64_t y, std::int64_t x) {
  return z >= 0 && z < shape.depth && y >= 0 && y < shape.height && x >= 0 && x < shape.width;
}

}  // namespace isopleth
