#pragma once

#include "malaria/colors.hpp"

namespace isopleth::smear {

/// The shares of red, green and blue that a typical cell absorbs. Throws Error unless that is a
/// stain's color: pink, purple or slate blue.
std::array<float, 3> cell_color(const Colors& absorbed, const Mask& in_cells);

/// The share of light above which a colorless pixel is ink or dirt, among cells of this color.
float ink_level_of(const std::array<float, 3>& color);

}  // namespace isopleth::smear
