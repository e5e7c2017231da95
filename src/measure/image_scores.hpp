#pragma once

#include <span>

#include "measure/label_map.hpp"

namespace isopleth {

/// The scores that need no truth. `maps` are the labels and then the truths; a pixel counts if
/// none of them ignores it or leaves it out.
Evaluation score_against_image(const ImageView& image, std::span<const LabelMap* const> maps,
                               const Execution& execution);

}  // namespace isopleth
