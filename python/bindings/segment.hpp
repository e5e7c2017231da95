#pragma once

#include "binding.hpp"
#include "isopleth/segment.hpp"

namespace isopleth::python {

/// From the keywords of `isopleth.segment`; valid while they live.
SegmentOptions segment_options_of(const nb::dict& keywords);

/// Views of a list with an `isopleth.Image` or None for each image. Valid while it lives.
std::vector<ImageView> strokes_of(const nb::list& strokes);

}  // namespace isopleth::python
