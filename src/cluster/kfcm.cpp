#include <algorithm>
#include <cmath>

#include "cluster/algorithms.hpp"
#include "cluster/weighted_means.hpp"

namespace isopleth {
namespace {

/// 1 - exp(-t), with its digits near 0 too.
double kernel_distance(double t) {
  return t < 1e-5 ? t * (1 - t / 2) : 1 - math::exp(-std::min(t, 700.0));
}

/// Replaces distances by memberships, and returns the objective's term.
double share_by_distance(std::span<double> distances, double fuzziness) {
  const double least = std::ranges::min(distances);
  double total = 0;
  for (double& share : distances)
    total += share = share == least ? 1 : fuzzy_power(least / share, 1 / (fuzziness - 1));
  for (double& share : distances) share /= total;
  return least / fuzzy_power(total, fuzziness - 1);
}

}  // namespace

Clustering solve_kfcm(const Points& points, const Centers& starts, const FitSettings& settings) {
  const SafeScale scale(points);
  const double variance = total_variance(scale.points());
  Points centers = scale.scaled(starts);
  std::vector<double> kernels(centers.size());
  const auto weigh = [&](std::span<double> values) {
    for (std::size_t j = 0; j < values.size(); ++j) {
      values[j] = kernel_distance(values[j] / variance);
      kernels[j] = 1 - values[j];
    }
    const double objective = share_by_distance(values, settings.fuzziness);
    for (std::size_t j = 0; j < values.size(); ++j)
      values[j] = fuzzy_power(values[j], settings.fuzziness) * kernels[j];
    return objective;
  };
  const int iterations = rest_at_means(scale.points(), centers, weigh, 1, settings.execution);
  return {.centers = scale.restored(centers),
          .iterations = iterations,
          .kernel_width = scale.restored_length(std::sqrt(variance))};
}

void kernel_memberships(std::span<const double> value, const Centers& centers, double width,
                        double fuzziness, std::span<double> memberships) {
  for (std::size_t j = 0; j < centers.size(); ++j)
    memberships[j] = kernel_distance(squared_gap_in(width, value, centers[j]));
  share_by_distance(memberships, fuzziness);
}

}  // namespace isopleth
