#include <algorithm>
#include <cmath>

#include "cluster/algorithms.hpp"
#include "cluster/weighted_means.hpp"

namespace isopleth {
namespace {

// The power p of the distances, as Zhang recommends. With 2, this would be fuzzy c-means.
constexpr double harmonic_power = 3.5;

/// x ^ (p / 2 - 1)
double three_quarters_power(double x) {
  const double root = std::sqrt(x);
  return root * std::sqrt(root);
}

}  // namespace

Clustering solve_khm(const Points& points, const Centers& starts, const FitSettings& settings) {
  const SafeScale scale(points);
  const double unit = total_variance(scale.points());
  // d^(-p-2) / (sum of d^-p)^2, from the ratios of the least distance to each, which lie in 0..1.
  const auto weigh = [&](std::span<double> values) {
    const double least = std::ranges::min(values);
    double total = 0;
    for (double& value : values) {
      const double ratio = value == least ? 1 : least / value;
      const double power = ratio * three_quarters_power(ratio);
      total += power;
      value = power * ratio;
    }
    const double factor = three_quarters_power(least / unit) / total;
    for (double& value : values) value *= factor / total;
    return factor * least / unit;
  };
  Points centers = scale.scaled(starts);
  // For p above 3, whole steps overshoot by more each time. Shorter ones have the same end.
  const int iterations =
      rest_at_means(scale.points(), centers, weigh, 2 / harmonic_power, settings.execution);
  // Memberships fall with d^(-p-2), as fuzzy ones do with d^(-2 / (m - 1)).
  return {.centers = scale.restored(centers),
          .iterations = iterations,
          .fuzziness = 1 + 2 / (harmonic_power + 2)};
}

}  // namespace isopleth
