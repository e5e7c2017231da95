#pragma once

#include <array>

#include "malaria/grids.hpp"

namespace isopleth::smear {

inline constexpr int red = 0;
inline constexpr int green = 1;
inline constexpr int blue = 2;

/// A plane for each of red, green and blue.
using Colors = std::array<Grid<float>, 3>;

/// Close to the optical density, -log(1 - absorbed), but finite: near black, a camera records
/// mostly noise.
inline float density_of(float absorbed) {
  return absorbed / (1 - 0.6F * absorbed);
}

Colors resample_colors(const Colors& colors, const Shape& shape, const Execution& execution);

}  // namespace isopleth::smear
