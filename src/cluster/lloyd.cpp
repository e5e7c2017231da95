#include "cluster/lloyd.hpp"

#include <algorithm>

#include "cluster/empty_classes.hpp"
#include "cluster/lloyd_descent.hpp"
#include "cluster/optimal_partition.hpp"
#include "cluster/outward_sums.hpp"
#include "cluster/safe_scale.hpp"

namespace isopleth {
namespace {

/// Only rounding can make Lloyd's iteration go in circles.
constexpr int most_lloyd_iterations = 20'000;

/// The index of the first point of each ascending center, then the number of points.
std::vector<std::size_t> runs_of_centers(const Points& points, const std::vector<double>& centers) {
  std::vector<std::size_t> bounds(centers.size() + 1, points.size());
  bounds[0] = 0;
  for (std::size_t label = 1; label < centers.size(); ++label) {
    const double below = centers[label - 1];
    const double above = centers[label];
    bounds[label] =
        std::partition_point(points.values.begin() + bounds[label - 1], points.values.end(),
                             [&](double value) { return value - below <= above - value; }) -
        points.values.begin();
  }
  return bounds;
}

Assignment assignment_of_runs(const Points& points, const std::vector<std::size_t>& bounds,
                              const Points& centers) {
  Assignment assignment;
  for (std::size_t label = 0; label < centers.size(); ++label) {
    for (std::size_t index = bounds[label]; index < bounds[label + 1]; ++index) {
      assignment.labels.push_back(static_cast<std::int32_t>(label));
      assignment.squared_distances.push_back(squared_gap(points[index], centers[label]));
    }
  }
  return assignment;
}

/// With one channel the classes are runs, and an iteration need not visit the points.
Descent converge_on_runs(const Points& points, Points centers, Effort& effort) {
  constexpr double steps_per_search = 200;
  const OutwardSums sums(points);
  std::vector<std::size_t> previous;
  // Differences of long sums are rounded, so the last iterations add each run up anew.
  bool exact = false;
  int iterations = 1;
  for (; iterations < most_lloyd_iterations; ++iterations) {
    std::ranges::sort(centers.values);
    const std::vector<std::size_t> bounds = runs_of_centers(points, centers.values);
    if (bounds == previous) {
      if (exact) return {std::move(centers), 0, iterations - 1};
      exact = true;
    }
    exact = exact || iterations > most_lloyd_iterations / 2;

    Points means = centers;
    for (std::size_t label = 0; label < centers.size(); ++label) {
      const std::size_t first = bounds[label];
      const std::size_t last = bounds[label + 1];
      means.weights[label] = sums.weight(first, last);
      if (first == last) continue;
      const double mean = exact ? mean_of_run(points, first, last)
                                : sums.origin() + sums.sum(first, last) / means.weights[label];
      means.values[label] = std::clamp(mean, points.values[first], points.values[last - 1]);
    }
    previous = bounds;
    if (std::ranges::count(means.weights, 0) > 0) {
      refill_empty_classes(points, assignment_of_runs(points, bounds, centers), means);
      previous.clear();
      if (means.values == centers.values) break;
    }
    centers = std::move(means);
    effort.add(steps_per_search * centers.size() + (exact ? points.size() : 0));
  }
  occupy_all_classes(PointBlocks(points, effort), centers);
  return {std::move(centers), 0, iterations};
}

}  // namespace

Clustering solve_lloyd(const Points& points, const Centers& starts, const FitSettings& settings) {
  const SafeScale scale(points);
  Effort effort(settings.execution);
  const Points& safe = scale.points();
  Descent descent{safe.size() <= starts.size() ? safe : scale.scaled(starts), 0, 1};
  if (safe.size() > starts.size()) {
    descent = safe.channels == 1
                  ? converge_on_runs(safe, descent.centers, effort)
                  : LloydDescent(safe, effort).converge(descent.centers, most_lloyd_iterations);
  }
  Clustering result;
  result.centers = scale.restored(descent.centers);
  result.iterations = descent.iterations;
  return result;
}

}  // namespace isopleth
