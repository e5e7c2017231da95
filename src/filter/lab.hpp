#pragma once

#include <array>

#include "image/tile.hpp"

namespace isopleth {

/// Three sRGB channels, in which `white` is the full value, as CIE Lab (D65) in float32.
SourcePtr to_lab(const SourcePtr& input, double white);

/// The way back for one color, not clipped.
std::array<double, 3> lab_to_rgb(const std::array<double, 3>& lab, double white);

}  // namespace isopleth
