#pragma once

#include <string_view>

#include "isopleth/malaria.hpp"
#include "malaria/colors.hpp"

namespace isopleth::smear {

/// The cells of a field with their scores and labels. Throws Error if it is no thin smear.
Smear examine_field(const Colors& colors, std::string_view method, const Execution& execution);

}  // namespace isopleth::smear
