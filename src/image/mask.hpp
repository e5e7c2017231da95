#pragma once

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// A uint8 image that is 1 where `image` is not 0 in some channel and is not left out.
Image nonzero_mask(const ImageView& image, const Execution& execution = {});

/// Leaves out the pixels of `image` where `mask` is 0. A mask of one frame serves all frames.
void intersect_mask(Image& image, std::span<const std::uint8_t> mask);

}  // namespace isopleth
