#include "cluster/modes/boundaries.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/clustering.hpp"
#include "cluster/optimal_partition.hpp"

namespace isopleth::modes {
namespace {

// Counted on window means, because noisy pixels of a large class would swell a small neighbor.
Vector share_penalties(const RankedSample& sample, const Centers& levels, double noise) {
  Vector counts(levels.size(), 1);
  for (const Neighborhood& pixel : surveyed_pixels(sample))
    counts[nearest(levels, pixel.mean())] += 1;
  const double most = std::ranges::max(counts);
  Vector penalties;
  // Rounded to a float, so that the last bits of `log` do not matter.
  for (const double count : counts)
    penalties.push_back(2 * noise * noise * static_cast<float>(std::log(most / count)));

  // No class may lose its own level to a neighbor.
  constexpr double greatest_shift = 0.8;
  for (std::size_t round = 1; round < levels.size(); ++round) {
    for (std::size_t a = 0; a < levels.size(); ++a) {
      for (std::size_t b = 0; b < levels.size(); ++b) {
        penalties[a] = std::min(penalties[a],
                                penalties[b] + greatest_shift * squared_gap(levels[a], levels[b]));
      }
    }
  }
  return penalties;
}

}  // namespace

Clustering classes_between(const Points& points, const Vector& thresholds) {
  Clustering classes;
  std::size_t first = 0;
  for (std::size_t j = 0; j <= thresholds.size(); ++j) {
    const std::size_t last =
        j < thresholds.size()
            ? std::ranges::upper_bound(points.values, thresholds[j]) - points.values.begin()
            : points.size();
    if (last <= first) continue;
    if (first > 0) classes.thresholds.push_back(thresholds[j - 1]);
    classes.centers.push_back({mean_of_run(points, first, last)});
    first = last;
  }
  return classes;
}

Clustering classes_around(const Points& points, Centers centers) {
  if (points.channels > 1) {
    Clustering classes;
    classes.centers = std::move(centers);
    return classes;
  }
  std::ranges::sort(centers);
  Vector thresholds;
  for (std::size_t j = 1; j < centers.size(); ++j)
    thresholds.push_back(std::midpoint(centers[j - 1][0], centers[j][0]));
  return classes_between(points, thresholds);
}

Clustering weighed_classes(const Points& points, const RankedSample& sample, Centers levels,
                           double noise) {
  std::ranges::sort(levels);
  const Vector penalties = share_penalties(sample, levels, noise);
  if (points.channels > 1) {
    Clustering classes = classes_around(points, std::move(levels));
    classes.penalties = penalties;
    return classes;
  }
  Vector thresholds;
  for (std::size_t j = 1; j < levels.size(); ++j) {
    const double below = levels[j - 1][0];
    const double above = levels[j][0];
    thresholds.push_back(std::midpoint(below, above) +
                         (penalties[j] - penalties[j - 1]) / (2 * (above - below)));
  }
  return classes_between(points, thresholds);
}

}  // namespace isopleth::modes
