#pragma once

#include "estimate/float_planes.hpp"
#include "grid/grid.hpp"
#include "image/view_source.hpp"

namespace isopleth::merging {

/// An image at the size at which it is analyzed, so that neither its size nor the range of its
/// values matters.
struct WorkingImage {
  /// Scales the image toward `pixels` pixels, but its sides by no more than `most_zoom`.
  /// The image must outlive this.
  WorkingImage(const ImageView& image, double pixels, double most_zoom, const Execution& execution);
  /// Scales an image or a volume to this shape.
  WorkingImage(const ImageView& image, const Shape& working, const Execution& execution);

  const Shape& shape() const { return planes.channels[0].shape(); }

  FloatPlanes original;
  /// About 0 to 1. A pixel counts if it covers any that does; the others continue the values
  /// around them, so that the edge of a mask is no edge in the image.
  Planes planes;
};

}  // namespace isopleth::merging
