#pragma once

#include "malaria/colors.hpp"

namespace isopleth::smear {

/// All but the black parts that reach the edge of the image.
Mask without_black_surround(const Colors& colors);

/// The pixels that show the slide: not the black around an eyepiece's circle, the black or white
/// corners of a turned picture, or the blurred rim of either.
Mask find_field_of_view(const Colors& colors);

}  // namespace isopleth::smear
