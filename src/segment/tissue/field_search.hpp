#pragma once

#include <span>

#include "segment/tissue/field.hpp"

namespace isopleth {

/// Finds the smooth gain without which the flat parts of a frame are most alike. It is flat unless
/// it makes them clearly more so. `zero` is the value of no signal in each channel: the black
/// level, unless the image shows another.
Field find_field(Planes planes, std::span<const double> zero, const PerAxis& spacing,
                 const Execution& execution = {});

}  // namespace isopleth
