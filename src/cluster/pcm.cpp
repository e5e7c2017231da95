#include <cmath>

#include "cluster/algorithms.hpp"
#include "cluster/weighted_means.hpp"

namespace isopleth {
namespace {

/// Of a squared distance, in units of the squared radius.
double typicality(double distance, double fuzziness) {
  return distance < HUGE_VAL ? 1 / (1 + fuzzy_power(distance, 1 / (fuzziness - 1))) : 0;
}

/// Each fuzzy class's mean squared distance from its center.
std::vector<double> fuzzy_variances(const Points& points, const Centers& centers,
                                    double fuzziness) {
  std::vector<double> sums(centers.size());
  std::vector<double> totals(centers.size());
  std::vector<double> shares(centers.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    fuzzy_memberships(points[i], centers, fuzziness, shares);
    for (std::size_t j = 0; j < centers.size(); ++j) {
      const double weight = points.weights[i] * fuzzy_power(shares[j], fuzziness);
      sums[j] += weight * squared_gap(points[i], centers[j]);
      totals[j] += weight;
    }
  }
  for (std::size_t j = 0; j < sums.size(); ++j) sums[j] = totals[j] > 0 ? sums[j] / totals[j] : 0;
  return sums;
}

}  // namespace

Clustering solve_pcm(const Points& points, const Centers& starts, const FitSettings& settings) {
  const SafeScale scale(points);
  const double fuzziness = settings.fuzziness;
  Points centers = scale.scaled(solve_fcm(points, starts, settings).centers);
  const std::vector<double> variances =
      fuzzy_variances(scale.points(), as_centers(centers), fuzziness);
  const auto weigh = [&](std::span<double> values) {
    double objective = 0;
    for (std::size_t j = 0; j < values.size(); ++j) {
      const double share = values[j] == 0 ? 1 : typicality(values[j] / variances[j], fuzziness);
      const double weight = fuzzy_power(share, fuzziness);
      objective += weight * values[j] + variances[j] * fuzzy_power(1 - share, fuzziness);
      values[j] = weight;
    }
    return objective;
  };
  Clustering result;
  result.iterations = rest_at_means(scale.points(), centers, weigh, 1, settings.execution);
  result.centers = scale.restored(centers);
  for (const double variance : variances)
    result.radii.push_back(scale.restored_length(std::sqrt(variance)));
  return result;
}

void typicalities(std::span<const double> value, const Centers& centers,
                  std::span<const double> radii, double fuzziness, std::span<double> memberships) {
  for (std::size_t j = 0; j < centers.size(); ++j)
    memberships[j] = typicality(squared_gap_in(radii[j], value, centers[j]), fuzziness);
}

}  // namespace isopleth
