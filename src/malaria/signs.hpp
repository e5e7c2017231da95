#pragma once

#include "malaria/cells.hpp"
#include "malaria/colors.hpp"

namespace isopleth::smear {

/// The radius, in pixels, at which cells are examined.
inline constexpr float detail_radius = 2 * outline_radius;

/// What may tell an infected cell from its neighbors. Contrasts are shares of the slide's light.
struct Signs {
  /// The contrast of the strongest dark dot away from the rim.
  float dot = 0;
  /// The same in optical density, and up to the rim, where young rings often sit.
  float dense_dot = 0;
  /// From 0 to 1: how far that dot is as purple and as small as a ring's chromatin.
  float chromatin = 0;
  /// As `dot`, in red light alone.
  float red_dot = 0;
  /// How much of the cell has fine specks: pigment, stippling and a parasite's cytoplasm.
  float grain = 0;
  /// The mean contrast of small bright spots, such as vacuoles.
  float clearings = 0;
  /// The mean contrast of the specks in blue light, which the stain passes and pigment does not.
  float pigment = 0;
  /// The green light absorbed just inside the outline.
  float tint = 0;
  /// In discs of the common radius.
  float area = 0;
  /// The green light absorbed by the darkest quarter.
  float darkness = 0;
  /// The green light that passes, over the red.
  float green_to_red = 1;
  /// The share of the area that is left without spurs and narrow parts.
  float compactness = 0;
};

/// `absorbed` and `inside` show one cell at `detail_radius`. Colorless pixels that absorb more than
/// `ink_level` are a scale bar or dirt, and hide what is around them.
Signs measure_signs(const Colors& absorbed, const Mask& inside, float ink_level);

}  // namespace isopleth::smear
