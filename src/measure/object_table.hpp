#pragma once

#include <optional>

#include "grid/runs.hpp"
#include "isopleth/objects.hpp"

namespace isopleth {

/// The objects of one frame.
struct FrameObjects {
  Runs runs;
  /// The value of all their pixels, if that is known.
  std::optional<double> value;
};

/// `labels` are the painted runs, numbered on from one frame to the next.
ObjectTable measure_objects(std::span<const FrameObjects> frames, const Image& labels,
                            const ImageView& image, const PerAxis& spacing,
                            const Execution& execution);

}  // namespace isopleth
