#include "segment/tissue/grain.hpp"

#include <cmath>
#include <map>

#include "estimate/noise.hpp"

namespace isopleth {
namespace {

// The standard deviation, with the outermost values pulled in.
double winsorized_deviation(const Grid<float>& grid, const std::vector<std::size_t>& sample) {
  constexpr std::size_t tail_one_in = 500;
  std::vector<float> values;
  values.reserve(sample.size());
  for (const std::size_t i : sample) values.push_back(grid[i]);
  const auto ranked = [&](std::size_t rank) {
    std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(rank));
    return values[rank];
  };
  const float low = ranked(values.size() / tail_one_in);
  const float high = ranked(values.size() - 1 - values.size() / tail_one_in);
  double sum = 0;
  double squares = 0;
  for (const std::size_t i : sample) {
    const double value = std::clamp(grid[i], low, high) - low;
    sum += value;
    squares += value * value;
  }
  const auto count = static_cast<double>(sample.size());
  return std::sqrt(std::max(0.0, squares - sum * sum / count) / count);
}

// Differences that come from noise stop growing at the size of its grain. Those that come from
// shapes grow on until they are as large as the image's whole spread.
template <class Level>
std::int64_t grain_lag(const Shape& shape, Level relative_noise) {
  constexpr std::int64_t least_grains_across = 80;
  constexpr double least_rise = 2;
  struct Plateau {
    double growth;
    double height;
  };
  constexpr std::array<Plateau, 2> plateaus{{{1.5, 0.33}, {1.2, 0.6}}};
  for (const std::int64_t lag : {1, 2, 3, 4, 6, 8, 12, 16}) {
    if (lag * least_grains_across > std::min(shape.height, shape.width)) break;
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

Grain measure_grain(const Planes& planes, const Content& content) {
  constexpr double negligible_noise = 1e-3;
  // A channel that is far cleaner than the others would otherwise stop them from being smoothed.
  constexpr double least_share_of_mean_noise = 0.25;
  const std::size_t channels = planes.channels.size();
  Grain grain{std::vector<double>(channels)};
  if (content.sample.empty()) return grain;
  std::vector<double> spreads;
  spreads.reserve(channels);
  for (const Grid<float>& channel : planes.channels)
    spreads.push_back(winsorized_deviation(channel, content.sample));

  std::map<std::int64_t, std::vector<double>> sigmas_by_lag;
  const auto relative_noise = [&](std::int64_t lag) {
    std::vector<double>& sigmas = sigmas_by_lag[lag];
    double sum = 0;
    double varying = 0;
    for (std::size_t c = 0; c < channels; ++c) {
      if (c == sigmas.size())
        sigmas.push_back(estimate_noise_among_edges(planes.channels[c], content.mask, lag));
      if (spreads[c] == 0) continue;
      sum += sigmas[c] / spreads[c];
      ++varying;
    }
    return sum / std::max(1.0, varying);
  };
  grain.lag = grain_lag(planes.channels[0].shape(), relative_noise);
  const double relative = relative_noise(grain.lag);
  if (relative < negligible_noise) return grain;
  grain.share = std::min(1.0, relative * relative);
  for (std::size_t c = 0; c < channels; ++c) {
    grain.sigmas[c] =
        std::max(sigmas_by_lag[grain.lag][c], least_share_of_mean_noise * relative * spreads[c]);
  }
  return grain;
}

}  // namespace isopleth
