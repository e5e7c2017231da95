#pragma once

#include <span>

#include "segment/tissue/grain.hpp"
#include "segment/tissue/stencil.hpp"

namespace isopleth {

/// A pixel's weight in its own mean, beside its nearest neighbors' 1.
inline constexpr float own_pixel_weight = 2;

/// For each channel, 1 over the difference at which a neighbor stops counting.
struct Likeness {
  std::vector<float> of_values;
  std::vector<float> of_guide;
};

/// Each pixel's weighted mean with its neighbors. With v and g their squared distances in `values`
/// and in `guide`, scaled by `likeness` and cut at 1, a neighbor's weight falls by (1-v) (1-g)².
std::vector<Grid<float>> average_alike(const Planes& values, std::span<const Grid<float>> guide,
                                       const Likeness& likeness, std::span<const Neighbor> stencil,
                                       const Execution& execution = {});

/// Evens out differences that the noise explains, and keeps larger ones.
void denoise(Planes& planes, const Grain& grain, const PerAxis& spacing,
             const Execution& execution = {});

}  // namespace isopleth
