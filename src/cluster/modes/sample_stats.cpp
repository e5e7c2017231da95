#include "cluster/modes/sample_stats.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "estimate/statistics.hpp"

namespace isopleth::modes {
namespace {

// Quantiles of measures of white noise, over their means: chi-squared with 8 and with 2 degrees.
constexpr double window_variance_decile = 0.436;
constexpr double window_variance_median = 0.9;
constexpr double far_variance_median = 0.693;

std::optional<Vector> common_constant(const std::vector<Neighborhood>& pixels) {
  std::vector<std::span<const double>> constants;
  for (const Neighborhood& pixel : pixels) {
    if (pixel.variance() == 0) constants.push_back(pixel.value());
  }
  std::ranges::sort(constants, std::ranges::lexicographical_compare);
  std::optional<Vector> commonest;
  double most = tuning.constant_share * static_cast<double>(pixels.size());
  for (auto first = constants.begin(); first != constants.end();) {
    const auto last =
        std::upper_bound(first, constants.end(), *first, std::ranges::lexicographical_compare);
    if (static_cast<double>(last - first) > most) {
      most = static_cast<double>(last - first);
      commonest.emplace(first->begin(), first->end());
    }
    first = last;
  }
  return commonest;
}

// The range of the first channel without its outer tenths.
double inner_range(const std::vector<Neighborhood>& pixels) {
  Vector values(pixels.size() / 8);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = pixels[i].value()[0];
  return values.empty() ? 0 : quantile(values, 0.9) - quantile(values, 0.1);
}

// Starts from the calmest windows, because most may hold an edge.
double calm_window_variance(const std::vector<Neighborhood>& pixels) {
  Vector variances;
  for (const Neighborhood& pixel : pixels) {
    if (std::isfinite(pixel.variance())) variances.push_back(pixel.variance());
  }
  if (variances.empty()) return 0;
  const double first_guess = quantile(variances, 0.1) / window_variance_decile;
  std::erase_if(variances, [&](double variance) { return variance > 2 * first_guess; });
  return median(variances) / window_variance_median;
}

// Noise that the floor of the values cuts off is weaker than elsewhere, as in the air around a
// magnetic resonance scan. Its mean lies 1.9 sigmas above the floor, and it has 1/2.3 the variance.
double noise_variance(const std::vector<Neighborhood>& pixels) {
  constexpr double most_floor_ratio = 2.33;
  const double calmest = calm_window_variance(pixels);
  if (pixels.empty()) return calmest;
  Vector floor(pixels[0].value().begin(), pixels[0].value().end());
  for (const Neighborhood& pixel : pixels) {
    for (std::size_t c = 0; c < floor.size(); ++c) floor[c] = std::min(floor[c], pixel.value()[c]);
  }
  const double reach =
      tuning.floor_reach * tuning.floor_reach * calmest * static_cast<double>(floor.size());
  std::vector<Neighborhood> above = pixels;
  const std::size_t at_floor = std::erase_if(
      above, [&](const Neighborhood& pixel) { return squared_gap(pixel.mean(), floor) < reach; });
  if (static_cast<double>(std::min(at_floor, above.size())) <
      tuning.floor_share * static_cast<double>(pixels.size())) {
    return calmest;
  }
  return std::clamp(calm_window_variance(above), calmest, most_floor_ratio * calmest);
}

double flat_far_variance(const SampleStats& stats) {
  Vector variances;
  for (const Neighborhood& pixel : stats.pixels) {
    if (stats.is_flat(pixel) && std::isfinite(pixel.far_variance())) {
      variances.push_back(pixel.far_variance());
    }
  }
  if (variances.empty()) return 0;
  const bool one_channel = stats.pixels[0].value().size() == 1;
  return median(variances) / (one_channel ? far_variance_median : window_variance_median);
}

bool has_even_channels(const SampleStats& stats) {
  if (!stats.noisy || stats.pixels[0].value().size() == 1) return true;
  Vector noise(stats.pixels[0].value().size());
  for (const Neighborhood& pixel : stats.pixels) {
    if (!stats.is_flat(pixel)) continue;
    for (std::size_t c = 0; c < noise.size(); ++c)
      noise[c] += std::abs(pixel.value()[c] - pixel.mean()[c]);
  }
  // A constant channel adds nothing to any distance.
  std::erase(noise, 0);
  return noise.empty() || std::ranges::max(noise) <= tuning.noise_ratio * std::ranges::min(noise);
}

}  // namespace

std::vector<Neighborhood> first_pixels(const RankedSample& sample, std::size_t count,
                                       const std::optional<Vector>& without) {
  std::vector<Neighborhood> pixels;
  pixels.reserve(std::min(sample.size(), count));
  for (std::size_t i = 0; i < sample.size() && pixels.size() < count; ++i) {
    const Neighborhood pixel(sample[i]);
    if (!without || !std::ranges::equal(pixel.value(), *without)) pixels.push_back(pixel);
  }
  return pixels;
}

// The points show values too rare for the sample, and the pixels show levels that cells blur.
double least_step(const Points& points, const std::vector<Neighborhood>& pixels) {
  double step = std::numeric_limits<double>::infinity();
  const auto compare = [&](std::span<const double> from, std::span<const double> to) {
    for (std::size_t c = 0; c < from.size(); ++c) {
      const double change = std::abs(to[c] - from[c]);
      step = change > 0 ? std::min(step, change) : step;
    }
  };
  for (std::size_t i = 1; i < pixels.size(); ++i) compare(pixels[i - 1].value(), pixels[i].value());
  for (std::size_t i = 1; i < std::min(points.size(), tuning.measured_rows); ++i)
    compare(points[i - 1], points[i]);
  return step < Neighborhood::greatest_value ? step : 0;
}

SampleStats measure_sample(const Points& points, const RankedSample& sample) {
  SampleStats stats;
  stats.pixels = first_pixels(sample, tuning.measured_rows);
  stats.count = stats.pixels.size();
  stats.step = least_step(points, stats.pixels);
  stats.constant = common_constant(stats.pixels);
  if (stats.constant) {
    std::erase_if(stats.pixels, [&](const Neighborhood& pixel) {
      return std::ranges::equal(pixel.value(), *stats.constant);
    });
  }

  const double least_noise =
      std::max(stats.step / 2, tuning.least_noise * inner_range(stats.pixels));
  stats.window_variance = std::max(noise_variance(stats.pixels), least_noise * least_noise);
  stats.noisy = stats.window_variance > least_noise * least_noise;
  const double far_variance = flat_far_variance(stats);
  stats.correlated = far_variance > tuning.correlated_ratio * stats.window_variance;
  stats.noise = std::sqrt(stats.correlated ? far_variance : stats.window_variance);
  // What a window's variance misses of the noise is in its mean.
  const double in_mean = stats.noise * stats.noise - stats.window_variance * 8 / 9;
  stats.mean_noise = std::max(std::sqrt(in_mean), least_noise);
  stats.even_channels = has_even_channels(stats);
  return stats;
}

}  // namespace isopleth::modes
