#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "cluster/algorithms.hpp"
#include "cluster/compaction.hpp"
#include "cluster/weighted_means.hpp"

namespace isopleth {
namespace {

// These three are scikit-learn's.
constexpr double bandwidth_quantile = 0.3;
constexpr double rest_in_bandwidths = 1e-3;
constexpr int most_shifts = 300;
// Up to this many points, none stands for another, and each is a seed.
constexpr std::size_t few_shifted_points = 256;
// Of all the candidates for seeds, and of the points under the window.
constexpr std::size_t most_seed_values = 4096;
constexpr std::size_t most_window_points = 1 << 13;

/// The mean distance from a pixel within which that quantile of all pixels lie. The points
/// stand for `all`.
double usual_bandwidth(const Points& points, const Points& all) {
  // With many channels, much of a distance lies between the pixels and their points.
  const double hidden = 2 * std::max(0.0, total_variance(all) - total_variance(points));
  const double pixels = points.total_weight();
  const double wanted = std::max(1.0, std::floor(bandwidth_quantile * pixels));
  std::vector<std::pair<double, double>> others(points.size());
  double sum = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (std::size_t j = 0; j < points.size(); ++j)
      others[j] = {squared_gap(points[i], points[j]), points.weights[j]};
    std::ranges::sort(others);
    auto last = others.begin();
    for (double held = last->second; held < wanted; held += last->second) ++last;
    sum += points.weights[i] * std::sqrt(last->first + hidden);
  }
  return sum / pixels;
}

struct ShiftedSeed {
  /// Within the window.
  double pixels = 0;
  std::vector<double> center;
  int shifts = 0;
};

/// Moves a window to the mean of the points in it until it rests.
ShiftedSeed shift_to_mode(const Points& points, std::span<const double> seed, double bandwidth) {
  ShiftedSeed mode{0, {seed.begin(), seed.end()}};
  std::vector<double> step(seed.size());
  for (double length = HUGE_VAL;
       length > rest_in_bandwidths * bandwidth && mode.shifts < most_shifts; ++mode.shifts) {
    std::ranges::fill(step, 0);
    double pixels = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (squared_gap(points[i], mode.center) > bandwidth * bandwidth) continue;
      pixels += points.weights[i];
      for (std::size_t c = 0; c < step.size(); ++c)
        step[c] += points.weights[i] * (points[i][c] - mode.center[c]);
    }
    if (pixels == 0) break;
    mode.pixels = pixels;
    for (std::size_t c = 0; c < step.size(); ++c) mode.center[c] += step[c] /= pixels;
    length = std::sqrt(std::inner_product(step.begin(), step.end(), step.begin(), 0.0));
  }
  return mode;
}

/// Adds the value unless one of `kept` is within that distance.
void keep_if_apart(Points& kept, std::span<const double> value, double distance) {
  for (std::size_t j = 0; j < kept.size(); ++j) {
    if (squared_gap(kept[j], value) <= distance * distance) return;
  }
  append_point(kept, value);
}

}  // namespace

Clustering solve_meanshift(const Points& points, const Centers& /*starts*/,
                           const FitSettings& settings) {
  const SafeScale scale(points);
  const Points& safe = scale.points();
  const bool few = safe.size() <= few_shifted_points;
  const std::size_t candidates =
      std::clamp<std::size_t>(most_seed_values / safe.channels, few_shifted_points, max_classes);
  Compaction compaction(safe);
  const double bandwidth =
      settings.bandwidth
          ? *settings.bandwidth / scale.restored_length(1)
          : usual_bandwidth(few ? safe : compaction.refine_to(few_shifted_points), safe);
  Points seeds = few ? safe : no_points(safe.channels);
  const std::size_t parts = few ? 0 : compaction.refine_to(candidates).size();
  for (std::size_t part = 0; part < parts; ++part)
    keep_if_apart(seeds, safe[compaction.most_central(part)], bandwidth / 2);
  const Points window =
      safe.size() > most_window_points ? compaction.refine_to(most_window_points) : safe;

  std::vector<ShiftedSeed> modes(seeds.size());
  constexpr double usual_steps_per_value = 50;
  Effort(settings.execution)
      .share_out(seeds.size(), usual_steps_per_value * window.values.size(),
                 [&](std::size_t first, std::size_t last) {
                   for (std::size_t i = first; i < last; ++i)
                     modes[i] = shift_to_mode(window, seeds[i], bandwidth);
                 });
  std::ranges::sort(modes, std::greater(),
                    [](const ShiftedSeed& mode) { return std::tie(mode.pixels, mode.center); });
  Points centers = no_points(safe.channels);
  for (const ShiftedSeed& mode : modes) keep_if_apart(centers, mode.center, bandwidth);
  return {.centers = scale.restored(centers),
          .iterations = std::ranges::max(modes, {}, &ShiftedSeed::shifts).shifts,
          .basis = fmt::format("The classes are the peaks of density at a bandwidth of {:.6g}.",
                               scale.restored_length(bandwidth))};
}

}  // namespace isopleth
