#include "cluster/subtractive.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cluster/compaction.hpp"
#include "cluster/safe_scale.hpp"
#include "cluster/seeding.hpp"

namespace isopleth {
namespace {

constexpr double density_radius = 0.2;
constexpr double subtraction_radius = 1.25 * density_radius;
constexpr double accepted_potential = 0.5;
constexpr double rejected_potential = 0.15;
/// Potentials take every pair of points, so more than this are compacted first.
constexpr std::size_t most_density_points = 768;

double density_kernel(double squared_distance, double radius) {
  return std::exp(squared_distance * (-4 / (radius * radius)));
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
