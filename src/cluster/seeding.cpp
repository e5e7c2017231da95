#include "cluster/seeding.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "cluster/algorithms.hpp"
#include "cluster/clustering.hpp"
#include "cluster/compaction.hpp"
#include "image/math.hpp"
#include "image/tile.hpp"

namespace isopleth {
namespace {

/// For points so much closer to each other than to an outlier that their distances vanish.
std::size_t first_point_off_centers(const Points& points, const Points& centers) {
  for (std::size_t index = 0; index < points.size(); ++index) {
    std::size_t center = 0;
    while (center < centers.size() && !std::ranges::equal(points[index], centers[center])) ++center;
    if (center == centers.size()) return index;
  }
  return 0;
}

constexpr double density_radius = 0.2;
constexpr double subtraction_radius = 1.25 * density_radius;
constexpr double accepted_potential = 0.5;
constexpr double rejected_potential = 0.15;
/// Potentials take every pair of points, so more than this are compacted first.
constexpr std::size_t most_density_points = 768;

double density_kernel(double squared_distance, double radius) {
  return math::exp(squared_distance * (-4 / (radius * radius)));
}

/// Each channel's min..max mapped onto 0..1.
Points in_unit_cube(const Points& points) {
  std::vector<double> low(points[0].begin(), points[0].end());
  std::vector<double> high = low;
  for (std::size_t index = 0; index < points.size(); ++index) {
    for (int channel = 0; channel < points.channels; ++channel) {
      low[channel] = std::min(low[channel], points[index][channel]);
      high[channel] = std::max(high[channel], points[index][channel]);
    }
  }
  Points unit = points;
  for (auto value = unit.values.begin(); value != unit.values.end();) {
    for (int channel = 0; channel < points.channels; ++channel, ++value) {
      const double range = high[channel] - low[channel];
      *value = range > 0 ? (*value - low[channel]) / range : 0;
    }
  }
  return unit;
}

std::vector<double> density_potentials(const Points& points) {
  std::vector<double> potentials = points.weights;
  for (std::size_t index = 0; index < points.size(); ++index) {
    double sum = 0;
    for (std::size_t other = 0; other < index; ++other) {
      const double kernel =
          density_kernel(squared_gap(points[index], points[other]), density_radius);
      sum += points.weights[other] * kernel;
      potentials[other] += points.weights[index] * kernel;
    }
    potentials[index] += sum;
  }
  return potentials;
}

std::vector<std::size_t> density_peaks(const Points& points, std::optional<int> k) {
  constexpr double spent = -std::numeric_limits<double>::infinity();
  std::vector<double> potentials = density_potentials(points);
  const double highest = std::ranges::max(potentials);
  std::vector<double> squared_to_peak(points.size(), std::numeric_limits<double>::infinity());
  const std::size_t most = std::min<std::size_t>(k.value_or(points.size()), points.size());

  std::vector<std::size_t> peaks;
  while (peaks.size() < most) {
    const std::size_t peak = std::ranges::max_element(potentials) - potentials.begin();
    const double potential = std::exchange(potentials[peak], spent);
    const double ratio = potential / highest;
    if (!k && ratio <= accepted_potential) {
      if (ratio <= rejected_potential) break;
      if (std::sqrt(squared_to_peak[peak]) / density_radius + ratio < 1) continue;
    }
    peaks.push_back(peak);
    for (std::size_t index = 0; index < points.size(); ++index) {
      const double squared = squared_gap(points[index], points[peak]);
      potentials[index] -= potential * density_kernel(squared, subtraction_radius);
      squared_to_peak[index] = std::min(squared_to_peak[index], squared);
    }
  }
  return peaks;
}

}  // namespace

double RandomStream::next() {
  state_ += 0x9e3779b97f4a7c15;
  std::uint64_t bits = (state_ ^ (state_ >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

std::size_t RandomStream::draw(std::span<const double> masses) {
  double left = next() * std::accumulate(masses.begin(), masses.end(), 0.0);
  std::size_t drawn = 0;
  for (std::size_t index = 0; index < masses.size() && left >= 0; ++index) {
    if (masses[index] > 0) drawn = index;
    left -= masses[index];
  }
  return drawn;
}

void add_seeds(const PointBlocks& blocks, Points& centers, std::size_t k, RandomStream* random) {
  const Points& points = blocks.points();
  const auto pick = [&](std::span<const double> masses) -> std::size_t {
    return random ? random->draw(masses) : std::ranges::max_element(masses) - masses.begin();
  };
  if (centers.size() == 0) append_point(centers, points[pick(points.weights)]);

  Assignment nearest;
  blocks.assign(centers, nearest);
  while (centers.size() < k) {
    const std::size_t block = pick(nearest.block_errors);
    const std::size_t first = block * points_per_block;
    std::array<double, points_per_block> errors{};
    for (std::size_t lane = 0; lane < points_per_block; ++lane) {
      errors[lane] = blocks.weights(block)[lane] * nearest.squared_distances[first + lane];
    }
    const std::size_t seed = nearest.block_errors[block] > 0
                                 ? first + pick(errors)
                                 : first_point_off_centers(points, centers);
    append_point(centers, points[seed]);
    if (centers.size() < k) blocks.approach(points[seed], nearest);
  }
}

Centers topped_up(const Points& points, const Centers& starts, std::size_t k,
                  const Execution& execution) {
  if (starts.size() >= k) return starts;
  const SafeScale scale(points);
  Effort effort(execution);
  Points centers = scale.scaled(starts);
  add_seeds(PointBlocks(scale.points(), effort), centers, k, nullptr);
  return scale.restored(centers);
}

Centers random_start(const Points& points, const FitSettings& settings) {
  // Drawing a group, then a point in it, spares a walk over all points for each start.
  constexpr std::size_t group_size = 256;
  std::vector<double> left = points.weights;
  const auto group = [&](std::size_t index) {
    const std::size_t first = index * group_size;
    return std::span(left).subspan(first, std::min(group_size, left.size() - first));
  };
  const auto total = [&](std::size_t index) {
    return std::accumulate(group(index).begin(), group(index).end(), 0.0);
  };
  std::vector<double> totals(divide_up(left.size(), group_size));
  for (std::size_t index = 0; index < totals.size(); ++index) totals[index] = total(index);

  RandomStream random(settings.seed);
  Centers starts;
  while (std::ssize(starts) < settings.k.value()) {
    const std::size_t index = random.draw(totals);
    const std::size_t point = index * group_size + random.draw(group(index));
    starts.emplace_back(points[point].begin(), points[point].end());
    left[point] = 0;
    totals[index] = total(index);
  }
  return starts;
}

Centers kmeanspp_start(const Points& points, const FitSettings& settings) {
  const SafeScale scale(points);
  Effort effort(settings.execution);
  RandomStream random(settings.seed);
  Points centers = no_points(points.channels);
  add_seeds(PointBlocks(scale.points(), effort), centers, settings.k.value(), &random);
  return scale.restored(centers);
}

Centers subtractive_start(const Points& points, const FitSettings& settings) {
  const Points unit = in_unit_cube(SafeScale(points).points());
  std::vector<std::size_t> peaks;
  if (unit.size() <= most_density_points) {
    peaks = density_peaks(unit, settings.k);
  } else {
    Compaction compaction(unit);
    peaks = density_peaks(compaction.refine_to(most_density_points), settings.k);
    for (std::size_t& peak : peaks) peak = compaction.most_central(peak);
  }
  Centers starts;
  for (const std::size_t peak : peaks)
    starts.emplace_back(points[peak].begin(), points[peak].end());
  return topped_up(points, starts, settings.k.value_or(0), settings.execution);
}

}  // namespace isopleth
