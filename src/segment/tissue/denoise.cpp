#include "segment/tissue/denoise.hpp"

#include <cmath>
#include "image/driver.hpp"

namespace isopleth {
namespace {

// In noise sigmas, for one channel. The guide is blurred, so it shows fainter edges.
constexpr double value_range = 10;
constexpr double guide_range = 2;
// Passes for each unit of noise variance over signal variance.
constexpr double passes_per_noise = 6;
constexpr double most_denoising_passes = 6;

// Noise alone puts pixels further apart the more channels they have.
std::vector<float> inverse_ranges(const Grain& grain, double sigmas) {
  constexpr double growth_per_channel = 0.15;
  const auto others = static_cast<double>(grain.sigmas.size() - 1);
  const double range = sigmas * std::sqrt(1 + growth_per_channel * others);
  std::vector<float> inverses;
  inverses.reserve(grain.sigmas.size());
  for (const double sigma : grain.sigmas)
    inverses.push_back(sigma > 0 ? static_cast<float>(1 / (range * sigma)) : 0);
  return inverses;
}

}  // namespace

void denoise(Planes& planes, const Grain& grain, const PerAxis& spacing,
             const Execution& execution) {
  const std::vector<Neighbor> stencil = stencil_of(planes.channels[0].shape(), spacing, grain.lag);
  const double wanted = passes_per_noise * grain.share / (1 - grain.share);
  const auto passes = static_cast<int>(std::ceil(std::min(wanted, most_denoising_passes)));
  Likeness likeness{inverse_ranges(grain, value_range), std::vector<float>(grain.sigmas.size())};
  std::vector<Grid<float>> guide =
      average_alike(planes, planes.channels, likeness, stencil, execution);
  likeness.of_guide = inverse_ranges(grain, guide_range);
  for (int pass = 0; pass < passes; ++pass) {
    end_pass(execution);
    planes.channels =
        average_alike(planes, pass == 0 ? guide : planes.channels, likeness, stencil, execution);
    guide.clear();
  }
}

}  // namespace isopleth
