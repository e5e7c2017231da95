#include "cluster/random_starts.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/safe_scale.hpp"
#include "cluster/seeding.hpp"
#include "image/divide_up.hpp"

namespace isopleth {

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

}  // namespace isopleth
