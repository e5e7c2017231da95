#pragma once

#include "grid/runs.hpp"

namespace isopleth {

/// Makes each label one piece, connected by sides, and numbers them in reading order.
///
/// A label's largest piece stays, as does any of at least `least_kept` pixels. The others join the
/// neighbor that they touch most; one that a mask cuts off from all becomes a region itself.
void make_regions_whole(Runs& runs, std::int64_t least_kept, const Execution& execution);

}  // namespace isopleth
