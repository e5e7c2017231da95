#pragma once

#include "binding.hpp"
#include "isopleth/segment.hpp"

namespace isopleth::python {

/// From the keywords of `isopleth.segment`; valid while they live.
SegmentOptions segment_options_of(const nb::dict& keywords);

}  // namespace isopleth::python
