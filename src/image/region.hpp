#pragma once

#include "image/driver.hpp"
#include "image/tile.hpp"

namespace isopleth {

/// A block of an image that may span frames.
struct Region {
  /// The coordinates of its first pixel.
  Shape first{0, 0, 0, 0};
  Shape shape;

  /// A box of the region in the image's coordinates, and the way back.
  Box in_image(const Box& box) const { return moved(box, 1); }
  Box in_region(const Box& box) const { return moved(box, -1); }

  /// A pass over the region of an image with this layout. Its boxes count from the region's start.
  TilePass pass(Layout image, const Execution& execution) const {
    image.shape = shape;
    return {image, execution};
  }

 private:
  Box moved(Box box, std::int64_t sign) const {
    box.frame += sign * first.frames;
    box.z += sign * first.depth;
    box.y += sign * first.height;
    box.x += sign * first.width;
    return box;
  }
};

}  // namespace isopleth
