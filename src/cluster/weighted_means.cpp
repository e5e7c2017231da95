#include "cluster/weighted_means.hpp"

#include <algorithm>
#include <utility>

#include "cluster/fuzzy_step.hpp"

namespace isopleth {
namespace {

FuzzyStep step_to_means(const Points& points, const Points& centers, const Weigh& weigh,
                        double pace) {
  const std::size_t channels = points.channels;
  FuzzyStep step{centers};
  std::vector<double> weights(centers.size());
  std::vector<double> totals(centers.size());
  // Sums of offsets keep their digits however far the values are from 0.
  std::vector<double> offsets(centers.values.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (std::size_t j = 0; j < centers.size(); ++j)
      weights[j] = squared_gap(points[i], centers[j]);
    step.hard_error += points.weights[i] * std::ranges::min(weights);
    step.objective += points.weights[i] * weigh(weights);
    for (std::size_t j = 0; j < centers.size(); ++j) {
      const double weight = points.weights[i] * weights[j];
      totals[j] += weight;
      for (std::size_t c = 0; c < channels; ++c)
        offsets[j * channels + c] += weight * (points[i][c] - centers[j][c]);
    }
  }
  for (std::size_t at = 0; at < offsets.size(); ++at) {
    if (const double total = totals[at / channels]; total > 0)
      step.centers.values[at] += pace * offsets[at] / total;
  }
  return step;
}

}  // namespace

int rest_at_means(const Points& points, Points& centers, const Weigh& weigh, double pace,
                  const Execution& execution) {
  if (points.size() <= centers.size()) {
    centers = points;
    return 1;
  }
  Effort effort(execution);
  return rest_coarse_to_fine(points, centers, [&](const Points& some, double tolerance) {
    const auto step = [&](const Points& from) {
      constexpr double steps_to_weigh = 30;
      effort.add((steps_to_weigh + 4.0 * some.channels) * some.size() * from.size());
      return step_to_means(some, from, weigh, pace);
    };
    return rest_fuzzy_centers(some, centers, step, tolerance);
  });
}

double total_variance(const Points& points) {
  const Weigh evenly = [](std::span<double> distances) { return std::exchange(distances[0], 1); };
  Points first = no_points(points.channels);
  append_point(first, points[0]);
  const Points mean = step_to_means(points, first, evenly, 1).centers;
  const double error = step_to_means(points, mean, evenly, 1).hard_error;
  const double variance = error / points.total_weight();
  return variance > 0 ? variance : 1;
}

}  // namespace isopleth
