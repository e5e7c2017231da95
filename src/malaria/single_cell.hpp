#pragma once

#include <string_view>

#include "isopleth/malaria.hpp"
#include "malaria/colors.hpp"

namespace isopleth::smear {

/// The one cell in the middle of an image, on black or on the slide, with its score and label.
/// Throws Error if there is none.
Smear examine_cell(const Colors& colors, std::string_view method);

}  // namespace isopleth::smear
