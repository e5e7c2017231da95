#pragma once

#include <optional>
#include <span>
#include <vector>

#include "malaria/cells.hpp"
#include "malaria/smear.hpp"

namespace isopleth::smear {

/// The radius, in pixels, at which cells are examined.
inline constexpr float detail_radius = 2 * outline_radius;

/// What may tell an infected cell from its neighbors. Contrasts are shares of the slide's light.
struct CellFeatures {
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
CellFeatures measure_features(const Colors& absorbed, const Mask& inside, float ink_level);

/// Compares each cell with the others of its field. A score of 1 or more means infected; what is
/// no red cell gets none.
std::vector<std::optional<float>> score_cells(std::span<const CellFeatures> cells);

/// For a cell that has no field.
float score_alone(const CellFeatures& cell);

}  // namespace isopleth::smear
