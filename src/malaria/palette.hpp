#pragma once

// A field's own colors. Stains and cameras differ, so nothing is judged by its color as such, but
// by how that departs from the healthy cells beside it.

#include "malaria/smear.hpp"

namespace isopleth::smear {

/// The optical densities in red, green and blue.
using Density = std::array<float, 3>;

/// How much more of one color than of another a pixel absorbs, beyond what hemoglobin of the same
/// darkness does.
struct Departure {
  /// Green over blue, as a density. All of the stain's dyes have some.
  float dye;
  /// As z-scores: green over blue, red over blue, and green over red.
  float purple;
  float blue;
  float magenta;

  float stain() const { return std::max({purple, blue, magenta, 0.0F}); }
};

enum class Substance : std::uint8_t { slide, hemoglobin, stain, pigment };

class Palette {
 public:
  /// From smoothed densities on the grid of the cells, of which there is at least one. `method`
  /// clusters the substances.
  Palette(const Colors& densities, const SeparatedCells& cells, std::string_view method);

  /// The median of the healthy cells.
  const Density& hemoglobin() const { return hemoglobin_; }
  Departure departure(const Density& color) const;
  /// That of the nearest cluster.
  Substance substance(const Density& color, const Departure& departure) const;

 private:
  /// The medians of the three differences between colors, and 1 over their deviations.
  struct Shade {
    std::array<float, 3> differences;
    std::array<float, 3> precisions;
  };
  using Place = std::array<float, 3>;

  void measure_shades(std::vector<Density> healthy, bool alone);
  void cluster(const Colors& densities, std::string_view method);
  Place place_of(const Density& color, const Departure& departure) const;

  Density hemoglobin_{};
  /// In even steps of gray density, from 0.
  std::vector<Shade> shades_;
  std::array<Place, 4> centers_{};
};

inline Density density_at(const Colors& densities, std::size_t i) {
  return {densities[red][i], densities[green][i], densities[blue][i]};
}

inline float gray_of(const Density& color) {
  return (color[red] + color[green] + color[blue]) * (1.0F / 3);
}

}  // namespace isopleth::smear
