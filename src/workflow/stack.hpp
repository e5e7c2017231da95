#pragma once

#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// The channels of images of one shape as one image, in a type that holds them all, with the first
/// one's geometry.
Image stack_channels(const std::vector<Image>& images, const Execution& execution = {});

}  // namespace isopleth
