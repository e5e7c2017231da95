#include "estimate/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace isopleth {
namespace {

std::vector<float> diagonal_differences(const Grid<float>& grid, const Mask& mask) {
  constexpr std::int64_t sample_size = 1 << 15;
  const std::int64_t width = grid.width();
  const std::int64_t height = grid.height();
  std::vector<float> differences;
  if (std::min(width, height) < 2) return differences;
  for (const std::int64_t i : lattice_pixels(grid.shape(), mask, sample_size)) {
    // Toward the middle, so that a flipped image has the same blocks.
    const std::int64_t beside = 2 * (i % width) < width ? 1 : -1;
    const std::int64_t below = i + (2 * (i / width % height) < height ? 1 : -1) * width;
    if (!mask.empty() && !(mask[i + beside] && mask[below] && mask[below + beside])) continue;
    differences.push_back(
        std::abs((grid[i] + grid[below + beside]) - (grid[below] + grid[i + beside])) / 2);
  }
  return differences;
}

// A mean of the smaller differences, unlike a median, does not jump with integer values.
double mean_of_smallest(std::vector<float>& differences, double share) {
  const auto kept = static_cast<std::ptrdiff_t>(share * static_cast<double>(differences.size()));
  if (kept == 0) return 0;
  std::ranges::nth_element(differences, differences.begin() + kept);
  const double limit = differences[kept];
  if (!(limit > 0 && limit < HUGE_VAL)) return limit;
  // In whole steps, because their order is the standard library's choice.
  const double steps = 0x1p62 / static_cast<double>(kept) / limit;
  std::int64_t sum = 0;
  for (const float each : std::span(differences).first(kept))
    sum += static_cast<std::int64_t>(each * steps);
  return static_cast<double>(sum) / steps / static_cast<double>(kept);
}

double noise_of_differences(std::vector<float>& differences) {
  constexpr double kept_share = 0.8;
  constexpr double kept_mean_of_unit_noise = 0.5586;
  return mean_of_smallest(differences, kept_share) / kept_mean_of_unit_noise;
}

// For images with edges in up to half of the blocks, such as print.
double noise_among_edges(std::vector<float> differences) {
  constexpr double kept_share = 0.35;
  constexpr double kept_mean_of_unit_noise = 0.2230;
  // The estimate from fewer blocks is less steady, so it counts only if it is clearly lower.
  constexpr double margin = 1.25;
  const double usual = noise_of_differences(differences);
  return std::min(usual,
                  margin * mean_of_smallest(differences, kept_share) / kept_mean_of_unit_noise);
}

// The standard deviation, with the outermost values pulled in.
double winsorized_deviation(const LatticeSample& sample, std::size_t channel,
                            const Spread& spread) {
  if (!std::isnormal(spread.width)) return 0;
  // Whole numbers, whose sums are the same in any order.
  constexpr double levels = 1 << 16;
  double sum = 0;
  double squares = 0;
  for (std::size_t node = 0; node < sample.size(); ++node) {
    const double place =
        std::clamp((sample.at(node)[channel] - spread.low) / spread.width, 0.0, 1.0);
    const double level = static_cast<int>(place * levels);
    sum += level;
    squares += level * level;
  }
  const auto count = static_cast<double>(sample.size());
  return std::sqrt(std::max(0.0, squares - sum * sum / count) / count) / levels * spread.width;
}

// Differences that come from noise stop growing at the size of its grain. Those that come from
// shapes grow on until they are as large as the image's whole spread.
std::int64_t grain_size(std::span<const std::int64_t> lags, const auto& relative_noise) {
  constexpr double least_rise = 2;
  struct Plateau {
    double growth;
    double height;
  };
  constexpr std::array<Plateau, 2> plateaus{{{1.5, 0.33}, {1.2, 0.6}}};
  for (const std::int64_t lag : lags) {
    const double level = relative_noise(lag);
    const bool levels_off = std::ranges::any_of(plateaus, [&](const Plateau& plateau) {
      return relative_noise(2 * lag) < plateau.growth * level && level < plateau.height;
    });
    if (levels_off) return level > least_rise * relative_noise(1) ? lag : 1;
    if (level >= plateaus.back().height) break;
  }
  return 1;
}

}  // namespace

double estimate_noise(const Grid<float>& grid, const Mask& mask) {
  std::vector<float> differences = diagonal_differences(grid, mask);
  return noise_of_differences(differences);
}

NoiseGauge::NoiseGauge(const Shape& shape) {
  constexpr std::int64_t least_grains_across = 80;
  for (const std::int64_t lag : {1, 2, 3, 4, 6, 8, 12, 16}) {
    if (lag * least_grains_across <= std::min(shape.height, shape.width)) lags_.push_back(lag);
  }
  for (const std::int64_t step : {-2, -1, 1, 2})
    offsets_.insert(offsets_.end(), {{0, step, step}, {0, step, -step}});
  add_square(1);
  for (const std::int64_t lag : lags_) {
    add_square(lag);
    add_square(2 * lag);
  }
}

Noise NoiseGauge::measure(const LatticeSample& sample) const {
  constexpr double negligible_noise = 1e-3;
  // A channel that is far cleaner than the others would otherwise stop them from being smoothed.
  constexpr double least_share_of_mean_noise = 0.25;
  Noise noise;
  const std::vector<Spread> spreads = spreads_of(sample);
  std::vector<double> deviations;
  for (std::size_t c = 0; c < sample.channels; ++c) {
    deviations.push_back(winsorized_deviation(sample, c, spreads[c]));
    // Floats lose nothing unless the values are far from 0.
    noise.origins.push_back(std::clamp(0.0, spreads[c].low, spreads[c].low + spreads[c].width));
  }
  const auto varying = std::ranges::count_if(deviations, [](double value) { return value > 0; });
  if (varying == 0) return noise;
  std::map<std::int64_t, std::vector<double>> ratios;
  const auto relative_noise = [&](std::int64_t lag) {
    std::vector<double>& own = ratios[lag];
    for (std::size_t c = own.size(); c < sample.channels; ++c)
      own.push_back(deviations[c] > 0 ? noise_at(sample, c, lag, deviations[c]) : 0);
    return std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(varying);
  };
  noise.lag = grain_size(lags_, relative_noise);
  const double relative = relative_noise(noise.lag);
  if (relative < negligible_noise) return noise;
  noise.share = std::min(1.0, relative * relative);
  noise.unit = std::ldexp(1, std::ilogb(std::ranges::max(deviations)));
  for (std::size_t c = 0; c < sample.channels; ++c)
    noise.sigmas.push_back(deviations[c] *
                           std::max(ratios[noise.lag][c], least_share_of_mean_noise * relative));
  return noise;
}

void NoiseGauge::add_square(std::int64_t side) {
  if (squares_.try_emplace(side, offsets_.size()).second)
    offsets_.insert(offsets_.end(), {{0, 0, side}, {0, side, 0}, {0, side, side}});
}

double NoiseGauge::noise_at(const LatticeSample& sample, std::size_t channel, std::int64_t lag,
                            double deviation) const {
  const std::size_t first = squares_.at(lag);
  std::vector<float> differences;
  for (std::size_t node = 0; node < sample.size(); ++node) {
    const auto at = [&](std::size_t offset) { return sample.at(node, offset)[channel]; };
    const double difference = std::abs((at(0) + at(first + 2)) - (at(first) + at(first + 1))) / 2;
    if (!std::isnan(difference))
      differences.push_back(static_cast<float>(std::min(1e3, difference / deviation)));
  }
  // The order of the nodes must not change the sums.
  std::ranges::sort(differences);
  return noise_among_edges(std::move(differences));
}

}  // namespace isopleth
