#pragma once

#include "grid/runs.hpp"

namespace isopleth::detection {

/// Cuts connected parts where they have a waist, and numbers the pieces in reading order.
Runs split_touching(Runs parts, const PerAxis& spacing, const Execution& execution);

}  // namespace isopleth::detection
