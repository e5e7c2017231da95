#pragma once

#include <array>

#include "image/tile.hpp"

namespace isopleth {

/// Every n-th pixel along each axis of an image's first frame, gathered from its tiles.
class Reduction {
 public:
  /// Keeps at most `most_pixels`.
  Reduction(const Layout& layout, const Geometry& geometry, std::int64_t most_pixels);

  /// From any thread.
  void add(const Tile& tile);

  /// With the spacing of the kept pixels, and a mask.
  const Image& image() const { return image_; }

 private:
  /// Along (z, y, x).
  std::array<std::int64_t, 3> steps_{1, 1, 1};
  Image image_;
};

}  // namespace isopleth
