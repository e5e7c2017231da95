#include "cluster/empty_classes.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/safe_scale.hpp"
#include "cluster/seeding.hpp"

namespace isopleth {

void refill_empty_classes(const Points& points, const Assignment& assignment, Points& means) {
  std::vector<std::size_t> empty;
  for (std::size_t label = 0; label < means.size(); ++label) {
    if (means.weights[label] == 0) empty.push_back(label);
  }
  std::vector<std::uint32_t> farthest(points.size());
  std::iota(farthest.begin(), farthest.end(), 0);
  std::ranges::partial_sort(
      farthest, farthest.begin() + empty.size(), {},
      [&](std::uint32_t index) { return std::pair(-assignment.squared_distances[index], index); });

  for (std::size_t rank = 0; rank < empty.size(); ++rank) {
    const std::span<const double> point = points[farthest[rank]];
    const std::size_t donor = assignment.labels[farthest[rank]];
    if (means.weights[donor] >= 2) {
      means.weights[donor] -= 1;
      for (int channel = 0; channel < points.channels; ++channel) {
        double& mean = means.values[donor * points.channels + channel];
        mean += (mean - point[channel]) / means.weights[donor];
      }
    }
    std::ranges::copy(point, &means.values[empty[rank] * points.channels]);
    means.weights[empty[rank]] = 1;
  }
}

bool occupy_all_classes(const PointBlocks& blocks, Points& centers) {
  const Points& points = blocks.points();
  const std::size_t k = centers.size();
  Assignment nearest;
  // A center on a point keeps that point, so each round settles at least one for good.
  for (std::size_t round = 0; round < k; ++round) {
    blocks.assign(centers, nearest);
    std::vector<char> occupied(k);
    for (std::size_t index = 0; index < points.size(); ++index) occupied[nearest.labels[index]] = 1;
    if (std::ranges::count(occupied, 0) == 0) return round > 0;
    // Beside an outlier near the largest double, all other distances vanish.
    if (round > 0 && nearest.error() == 0) break;

    Points kept = no_points(points.channels);
    for (std::size_t label = 0; label < k; ++label) {
      if (occupied[label]) append_point(kept, centers[label]);
    }
    add_seeds(blocks, kept, k, nullptr);
    centers = std::move(kept);
  }
  return true;
}

}  // namespace isopleth
