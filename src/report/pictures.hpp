#pragma once

#include <array>
#include <span>

#include "image/tile.hpp"
#include "io/palette.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

// Labels of classes are uint8 or uint16, and have the image's shape.

/// An RGB picture: the image's brightness, tinted with each label's color. For a volume, three
/// slices.
Image overlay_picture(const Image& image, const Image& labels, const Execution& execution = {});

/// Each pixel as its class's center, in `type`. Pixels that are left out are 0, or NaN in floats.
Image quantized_image(const Image& labels, const Centers& centers, PixelType type);

/// 255 where the pixel has this label, 0 elsewhere.
Image class_mask(const Image& labels, int label);

/// An RGB picture of the image with a line just inside the edge of each label above 0; for a
/// volume, three slices. `labels` has the image's shape and is uint8, uint16 or uint32.
///
/// Label n has `colors[(n - 1) % colors.size()]`, so one color serves all. Without colors,
/// neighbors get different bright ones.
Image outline_picture(const Image& image, const Image& labels, std::span<const Color> colors = {},
                      const Execution& execution = {});

/// The outline of a uint8 mask of one frame; for a volume, in three slices through the object,
/// with as much again around it on each side.
Image object_picture(const Image& image, const Image& mask, const Execution& execution = {});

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
