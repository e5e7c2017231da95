#pragma once

// From the working image's labels to whole regions at the original size.

#include "grid/runs.hpp"
#include "regions/working_image.hpp"

namespace isopleth::merging {

/// Carries labels from the working image to the original one. Near a border, each pixel goes to the
/// side whose local color it has, as far as the two colors differ beyond the noise. Pixels that are
/// left out get 0. The pixels under a label for which `fixed` is true keep it.
Grid<std::uint32_t> full_labels(const WorkingImage& image, const Grid<std::uint32_t>& labels,
                                const std::vector<bool>& fixed, const Execution& execution);

/// Makes each label one piece, connected by sides, and numbers them in reading order.
///
/// A label's largest piece stays, as does any of at least `least_kept` pixels. The others join the
/// neighbor that they touch most; one that a mask cuts off from all becomes a region itself.
void make_regions_whole(Runs& runs, std::int64_t least_kept, const Execution& execution);

}  // namespace isopleth::merging
