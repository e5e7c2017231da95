#include "cluster/gray_levels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace isopleth {

double GrayLevels::value_of(double level) const {
  return step == 1 ? offset + level : std::lerp(offset, top, level / (size - 1));
}

double GrayLevels::mean_count() const {
  return std::accumulate(counts.begin(), counts.end(), 0.0) /
         std::ranges::count_if(counts, [](double count) { return count > 0; });
}

GrayLevels gray_levels(const Points& points) {
  constexpr double last_level = GrayLevels::size - 1;
  const double low = points.values.front();
  const double high = points.values.back();
  const bool are_levels =
      low >= 0 && high <= last_level &&
      std::ranges::all_of(points.values, [](double value) { return value == std::floor(value); });

  GrayLevels levels;
  if (are_levels || low == high) {
    levels.offset = are_levels ? 0 : low;
    levels.top = levels.offset + last_level;
    for (std::size_t index = 0; index < points.size(); ++index) {
      levels.counts[static_cast<int>(points.values[index] - levels.offset)] = points.weights[index];
    }
    return levels;
  }

  // Multiplying before dividing keeps halves exact; the shrink keeps the product finite.
  const double shrink = std::isfinite((high - low) * last_level) ? 1 : 0x1p-10;
  const double range = high * shrink - low * shrink;
  levels.offset = low;
  levels.top = high;
  levels.step = range / last_level / shrink;
  for (std::size_t index = 0; index < points.size(); ++index) {
    const double level = (points.values[index] * shrink - low * shrink) * last_level / range;
    levels.counts[static_cast<int>(std::floor(level + 0.5))] += points.weights[index];
  }
  return levels;
}

}  // namespace isopleth
