#include "objects/signal.hpp"

#include <cmath>
#include <numbers>

#include "estimate/noise.hpp"
#include "grid/separable.hpp"
#include "image/tile.hpp"
#include "objects/value_sample.hpp"

namespace isopleth {
namespace {

// In standard deviations of the background: what a pixel needs to count toward the objects' level,
// what that level must reach, and where more blur is of no use.
constexpr float significant_sigmas = 5;
constexpr float least_signal_sigmas = 9;
constexpr float clear_signal_sigmas = 14;
// So many significant pixels are objects, however low their level.
constexpr double least_crowd_share = 0.08;
// Contrast is about 1 at most; below this lie the rounding errors of the background's fit.
constexpr float least_contrast_noise = 1e-5F;

// Starts from the lower class, and takes in or drops values until they are those of one bell curve.
BellCurve background_peak(const ValueSample& sample, float least_spread) {
  constexpr int rounds = 8;
  constexpr float reach_in_sigmas = 3;
  BellCurve peak;
  float limit = two_means_threshold(sample);
  for (int round = 0; round < rounds; ++round) {
    peak = bell_curve_below(sample, limit);
    peak.spread = std::max(peak.spread, least_spread);
    limit = peak.center + reach_in_sigmas * peak.spread;
  }
  return peak;
}

// Noise that was enlarged or compressed with the image shows only between pixels further apart.
float noise_at_any_grain(const Grid<float>& contrast, const Mask& valid) {
  constexpr std::int64_t least_side = 8;
  double noise = 0;
  for (const int step : {2, 4, 8}) {
    const Shape shape{.depth = divide_up(contrast.depth(), step),
                      .height = contrast.height() / step,
                      .width = contrast.width() / step};
    if (std::min(shape.height, shape.width) < least_side) break;
    noise =
        std::max(noise, estimate_noise(resample_nearest(contrast, shape),
                                       valid.empty() ? Mask() : resample_nearest(valid, shape)));
  }
  return static_cast<float>(noise);
}

// 2-means on logarithms, so that a few very bright objects do not make a class of their own.
float logarithmic_threshold(ValueSample sample, const BellCurve& peak) {
  constexpr float least_offset_share = 0.1F;
  const float offset = std::max({significant_sigmas * peak.spread,
                                 least_offset_share * (two_means_threshold(sample) - peak.center)});
  for (float& value : sample) value = std::log1p(std::max(value - peak.center, 0.0F) / offset);
  return std::expm1(two_means_threshold(sample)) * offset;
}

Signal measure_signal(Grid<float> values, const Mask& valid, float least_noise, float most_noise) {
  const ValueSample sample = sample_values(values, valid);
  const BellCurve peak = background_peak(sample, least_noise);
  for (float& value : values) value -= peak.center;
  const float noise = std::max(std::min(peak.spread, most_noise), least_noise);
  const float floor = std::max(logarithmic_threshold(sample, peak), significant_sigmas * noise);
  const float level = quantile_of(sample_values(values, valid, floor), 0.5);
  const auto above =
      sample.end() - std::ranges::upper_bound(
                         sample, peak.center + std::max(floor, significant_sigmas * peak.spread));
  return {std::move(values), level, noise,
          static_cast<double>(above) / static_cast<double>(sample.size())};
}

}  // namespace

std::optional<Signal> find_signal(const Contrast& contrast, const Mask& valid,
                                  const PerAxis& spacing, const Execution& execution) {
  const Grid<float>& values = contrast.values;
  const auto clarity = [](const Signal& signal) { return signal.level / signal.noise; };
  // The spread misses noise that was clipped at black or rounded to a few levels.
  const double grain = std::max<double>(estimate_noise(values, valid), contrast.rounding);
  const auto least_noise = [&](const PerAxis& sigma) {
    double pixels_averaged = 1;
    for (int axis = values.depth() > 1 ? 0 : 1; axis < 3; ++axis)
      pixels_averaged *= std::max(1.0, 2 * sigma[axis] / std::numbers::inv_sqrtpi);
    return std::max({static_cast<float>(grain / std::sqrt(pixels_averaged)), contrast.uncertainty,
                     least_contrast_noise});
  };
  // A background with a pattern of its own has more spread than noise, and is no empty field.
  Signal best =
      measure_signal(values.clone(), valid, least_noise({}), noise_at_any_grain(values, valid));
  for (const double pixels : {0.7, 1.2, 2.0, 3.5}) {
    if (clarity(best) >= clear_signal_sigmas) break;
    const PerAxis sigma = in_pixels(pixels * spacing[2], spacing);
    Signal next = measure_signal(gaussian_blur_within(values, valid, sigma, execution), valid,
                                 least_noise(sigma), std::numeric_limits<float>::infinity());
    if (clarity(next) > clarity(best)) best = std::move(next);
  }
  if (clarity(best) < least_signal_sigmas && best.share < least_crowd_share) return std::nullopt;
  return best;
}

}  // namespace isopleth
