#pragma once

// What may tell an infected cell, a white cell or debris from a healthy red cell.

#include "malaria/palette.hpp"

namespace isopleth::smear {

/// bench/smear_fit.py reads these names, so each has its own line.
enum Feature : std::uint8_t {
  // These are compared with the field's other cells.

  /// The contrast of the dot that is most like chromatin.
  dot,
  /// The same, as far as it is small and passes blue light. Platelets are wider, and dirt is gray.
  chromatin,
  /// The strongest dark patch of a platelet's size.
  blot,
  /// The strongest dot of dye.
  dye_dot,
  /// The highest departures toward blue and toward magenta.
  bluest,
  reddest,
  /// How much of the cell has specks of dye, and specks of any color.
  dye_grain,
  grain,
  /// The grain of its smoother parts: P. vivax and P. ovale stipple the whole cell.
  stippling,
  /// The same in blue light, which the stain passes and pigment does not.
  pigment_grain,
  /// The strongest speck in blue light.
  pigment,
  /// The density of its palest part. A parasite fills the pale middle.
  fill,
  /// Its density in green, and the opposite.
  darkness,
  pallor,
  /// Its area, and the opposite.
  swelling,
  smallness,
  /// The stain just outside of it.
  stain_around,
  /// The opposite of its rim's density. Precipitate has no cell around it.
  thin_rim,

  // These are the same in any field.

  /// The logarithm of all its stain.
  stain_mass,
  /// How far the dot lies from the outline.
  dot_depth,
  /// The share of its area that is left without spurs and narrow parts.
  compactness,
  /// How much of it and its surroundings is as dense and as stained as a nucleus.
  nucleus,
  /// The logarithm of the stain on the bare slide near it. What lies there lies on cells too.
  litter,
  feature_count
};

inline constexpr std::size_t compared_features = stain_mass;

using Features = std::array<float, feature_count>;

/// One cell with a margin, on a grid over the same field as that of the outlines.
struct CellPatch {
  Box box;
  /// As large as the box: 1 inside the cell, and falling smoothly to 0 across its outline.
  Grid<float> cover;
};

CellPatch patch_of(const SeparatedCells& cells, std::size_t index, const Shape& shape);

/// Measures each cell against the colors of its field.
class FeatureMeter {
 public:
  /// Joins the cells that a parasite spans. The specimen must outlive this.
  FeatureMeter(Specimen& specimen, std::string_view method, const Execution& execution);

  Features measure(std::size_t cell) const;
  /// As the cover of the cell's patch: its stain, its pigment, its chromatin dot, and what has
  /// more `grain` than `most_grain`.
  Grid<float> parasite_of(std::size_t cell, float most_grain) const;

 private:
  const Specimen& specimen_;
  /// On the grid of the outlines, as are the nuclei and the litter.
  Colors densities_;
  Palette palette_;
  Grid<float> nuclei_;
  Grid<float> litter_;
};

}  // namespace isopleth::smear
