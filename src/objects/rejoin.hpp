#pragma once

#include "grid/runs.hpp"

namespace isopleth {

/// Gives one label to neighboring pieces that are closer to an ellipse together than apart, as the
/// halves of a ring or the fragments of a patterned coin are, and to crumbs with a neighbor. Labels
/// are left with gaps, and runs that meet may have the same one.
void rejoin_fragments(Runs& pieces);

}  // namespace isopleth
