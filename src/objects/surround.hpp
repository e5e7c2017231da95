#pragma once

// What a constant value around everything else means: padding, or the paper of a drawing.

#include <optional>

#include "grid/runs.hpp"

namespace isopleth {

/// A picture within padding, as rotating, registering or a round aperture leaves it.
struct PaddedPicture {
  /// Its pixels that count.
  Mask valid;
  /// With fewer objects in it, it is more likely one object on a plain background.
  std::uint32_t least_objects = 0;
};

std::optional<PaddedPicture> find_padded_picture(const Planes& planes, const Execution& execution);

struct LoneDots {
  Runs parts;
  bool bright = true;
};

/// The dots of an image that holds little but single pixels on one exact value. No camera is that
/// free of noise, so they are not hot pixels. `count` is the size of a single count in the planes.
std::optional<LoneDots> find_lone_dots(const Planes& planes, double count,
                                       const Execution& execution);

}  // namespace isopleth
