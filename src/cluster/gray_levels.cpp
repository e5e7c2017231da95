#include "cluster/gray_levels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace isopleth {

double GrayLevels::mean_count() const {
  return std::accumulate(counts.begin(), counts.end(), 0.0) /
         std::ranges::count_if(counts, [](double count) { return count > 0; });
}

GrayLevels gray_levels(const Points& points) {
  constexpr double top = GrayLevels::size - 1;
  const double low = points.values.front();
  const double high = points.values.back();
  const bool are_levels =
      low >= 0 && high <= top &&
      std::ranges::all_of(points.values, [](double value) { return value == std::floor(value); });

  GrayLevels levels;
  if (are_levels || low == high) {
    levels.offset = are_levels ? 0 : low;
    for (std::size_t index = 0; index < points.size(); ++index) {
      levels.counts[static_cast<int>(points.values[index] - levels.offset)] = points.weights[index];
    }
    return levels;
  }

  // Multiplying before dividing keeps halves exact; the shrink keeps the product finite.
  const double shrink = std::isfinite((high - low) * top) ? 1 : 0x1p-10;
  const double range = high * shrink - low * shrink;
  levels.offset = low;
  levels.step = range / top / shrink;
  for (std::size_t index = 0; index < points.size(); ++index) {
    const double level = (points.values[index] * shrink - low * shrink) * top / range;
    levels.counts[static_cast<int>(std::floor(level + 0.5))] += points.weights[index];
  }
  return levels;
}

}  // namespace isopleth
