#pragma once

#include <optional>

#include "grid/runs.hpp"

namespace isopleth {

/// The connected regions of a 2-D image: `wanted` of them, if the image has that many parts and
/// its mask no more islands, or else as many as stand out.
Runs find_regions(const ImageView& image, std::optional<int> wanted, const Execution& execution);

}  // namespace isopleth
