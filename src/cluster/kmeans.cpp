#include "cluster/kmeans.hpp"

#include "cluster/kmeans_search.hpp"
#include "cluster/optimal_partition.hpp"
#include "cluster/safe_scale.hpp"

namespace isopleth {

Centers kmeans_start(const Points& points, const FitSettings& settings) {
  const int k = settings.k.value();
  if (points.channels > 1) {
    const SafeScale scale(points);
    Effort effort(settings.execution);
    return scale.restored(search_kmeans(scale.points(), k, effort));
  }
  const std::vector<std::size_t> bounds = optimal_partition(points, k, settings.execution);
  Centers centers;
  for (int run = 0; run < k; ++run) {
    centers.push_back({mean_of_run(points, bounds[run], bounds[run + 1])});
  }
  return centers;
}

Clustering solve_kmeans(const Points& points, const Centers& /*starts*/,
                        const FitSettings& settings) {
  Clustering result;
  result.centers = kmeans_start(points, settings);
  return result;
}

}  // namespace isopleth
