#pragma once

#include <string_view>

#include "malaria/colors.hpp"

namespace isopleth::smear {

/// The score of a cell that was cut out, so that only its own color tells how it was lit. Its
/// pixels are clustered by their stain, and the score is the gap between the two classes.
float score_on_black(const Colors& colors, const Mask& cell, double radius,
                     std::string_view method);

}  // namespace isopleth::smear
