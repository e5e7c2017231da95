#pragma once

#include "regions/working_image.hpp"

namespace isopleth {

/// Carries labels from the working image to the original one. Near a border, each pixel goes to the
/// side whose local color it has, as far as the two colors differ beyond the noise. Pixels that are
/// left out get 0. The pixels under a label for which `fixed` is true keep it.
Grid<std::uint32_t> full_labels(const WorkingImage& image, const Grid<std::uint32_t>& labels,
                                const std::vector<bool>& fixed, const Execution& execution);

}  // namespace isopleth
