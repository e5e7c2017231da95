#include "malaria/statistics.hpp"

#include <algorithm>
#include <array>

#include "cluster/algorithms.hpp"

namespace isopleth::smear {

TwoClasses split_in_two(std::span<const float> values, float ceiling, std::string_view method) {
  constexpr int levels = 256;
  if (values.empty()) return {};
  const float lowest = std::ranges::min(values);
  const float step = (ceiling - lowest) / (levels - 1);
  if (!(step > 0)) return {lowest, lowest};
  std::array<double, levels> counts{};
  for (const float value : values)
    ++counts[static_cast<std::size_t>((std::min(value, ceiling) - lowest + step / 2) / step)];

  Points points;
  for (int level = 0; level < levels; ++level) {
    if (counts[level] == 0) continue;
    points.values.push_back(level);
    points.weights.push_back(counts[level]);
  }
  if (points.size() < 2) return {lowest, lowest};
  const FitSettings settings{.k = 2, .execution = {.threads = 1}};
  Centers centers = kmeans_start(points, settings);
  if (method == "fcm") centers = solve_fcm(points, centers, settings).centers;
  const auto [low, high] = std::minmax(centers.front()[0], centers.back()[0]);
  return {lowest + step * static_cast<float>(low), lowest + step * static_cast<float>(high)};
}

}  // namespace isopleth::smear
