#pragma once

#include "malaria/colors.hpp"

namespace isopleth::smear {

/// The view less the black parts that reach its edge.
Mask without_black_surround(const Colors& colors, const Mask& view);

/// The pixels that show the slide: not the black around an eyepiece's circle, the filled corners of
/// a turned picture, or the blurred rim of either.
Mask find_field_of_view(const Colors& colors);

}  // namespace isopleth::smear
