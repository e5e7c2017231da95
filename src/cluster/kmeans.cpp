#include <algorithm>
#include <limits>

#include "cluster/algorithms.hpp"
#include "cluster/clustering.hpp"
#include "cluster/compaction.hpp"
#include "cluster/lloyd_descent.hpp"
#include "cluster/optimal_partition.hpp"
#include "cluster/seeding.hpp"
#include "summary/points.hpp"

namespace isopleth {
namespace {

// The sizes of the two compactions.
constexpr std::size_t coarse_points = 256;
constexpr std::size_t coarse_points_per_class = 32;
constexpr std::size_t middle_factor = 4;

// Trials share a budget, counted in pairs of a point and a center.
constexpr std::size_t trial_pairs = 300'000;
constexpr std::size_t least_trials = 12;
constexpr std::size_t most_trials = 36;
/// With more classes than this, fresh seeds rarely beat the best so far.
constexpr std::size_t most_classes_to_restart = 16;

// Coarse points misjudge the error by a few percent, so several results go on.
constexpr std::size_t finalists = 6;
constexpr double finalist_margin = 0.06;
constexpr double same_basin_share = 0.03;

constexpr double trial_tolerance = 2e-3;
constexpr double middle_tolerance = 1e-4;
constexpr double final_tolerance = 3e-5;
constexpr int most_hurried_iterations = 100;
/// Few points go on until no label changes.
constexpr std::size_t polish_pairs = 100'000;

/// Joins pairs of centers, those first that add the least error (Ward's cost), until k are left.
Points merged_down(const Points& centers, std::size_t k) {
  struct Pair {
    double cost;
    std::size_t kept;
    std::size_t joined;
    auto operator<=>(const Pair&) const = default;
  };
  std::vector<Pair> pairs(centers.size(), {std::numeric_limits<double>::infinity(), 0, 0});
  for (std::size_t one = 0; one < centers.size(); ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      const double weight = centers.weights[one] * centers.weights[other] /
                            (centers.weights[one] + centers.weights[other]);
      const Pair pair{weight * squared_gap(centers[one], centers[other]), other, one};
      if (pair.cost < pairs[one].cost) pairs[one] = pair;
      if (pair.cost < pairs[other].cost) pairs[other] = pair;
    }
  }
  std::sort(pairs.begin(), pairs.end());

  Points merged = no_points(centers.channels);
  std::vector<char> used(centers.size());
  for (const auto& [cost, kept, joined] : pairs) {
    if (centers.size() - merged.size() == k) break;
    if (used[kept] || used[joined]) continue;
    used[kept] = used[joined] = 1;
    merged.weights.push_back(centers.weights[kept] + centers.weights[joined]);
    const double share = centers.weights[joined] / merged.weights.back();
    for (int channel = 0; channel < centers.channels; ++channel) {
      const double from = centers[kept][channel];
      merged.values.push_back(from + share * (centers[joined][channel] - from));
    }
  }
  for (std::size_t index = 0; index < centers.size(); ++index) {
    if (!used[index]) append_point(merged, centers[index], centers.weights[index]);
  }
  return merged.size() > k ? merged_down(merged, k) : merged;
}

/// Whether two results would descend to the same place on finer points.
bool share_a_basin(const Descent& one, const Descent& other) {
  double shift = 0;
  for (std::size_t index = 0; index < one.centers.size(); ++index) {
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t match = 0; match < other.centers.size(); ++match) {
      least = std::min(least, squared_gap(one.centers[index], other.centers[match]));
    }
    shift += one.centers.weights[index] * least;
    if (shift > same_basin_share * one.error) return false;
  }
  return true;
}

/// The best of each basin, best first: at most `count`, within `margin` of the lowest error.
std::vector<Descent> leading_results(std::vector<Descent> results, std::size_t count,
                                     double margin) {
  std::ranges::stable_sort(results, {}, &Descent::error);
  const double limit = results.front().error * (1 + margin);
  std::vector<Descent> leaders;
  for (Descent& result : results) {
    if (leaders.size() == count || result.error > limit) break;
    if (std::ranges::none_of(leaders,
                             [&](const Descent& kept) { return share_a_basin(kept, result); })) {
      leaders.push_back(std::move(result));
    }
  }
  return leaders;
}

/// Descents from `first` and from fresh seeds, then from the best so far after some centers are
/// added and as many merged away, which moves centers farther than Lloyd's iteration can.
std::vector<Descent> trial_descents(const Points& points, const Points& first, Effort& effort) {
  constexpr int iterations_while_grown = 2;
  constexpr std::size_t classes_per_added_center = 8;
  const std::size_t k = first.size();
  const int trials = std::clamp(trial_pairs / (k * points.size()), least_trials,
                                std::min(most_trials, least_trials * (k - 1)));
  const int restarts = k <= most_classes_to_restart ? trials * 2 / 3 : 0;
  const std::size_t most_added = 2 + k / classes_per_added_center;
  LloydDescent lloyd(points, effort);
  RandomStream random(0);

  std::vector<Descent> results{lloyd.hurry(first, trial_tolerance, most_hurried_iterations)};
  std::size_t best = 0;
  for (int trial = 0; trial < trials; ++trial) {
    Points centers = no_points(points.channels);
    if (trial < restarts) {
      add_seeds(lloyd.blocks(), centers, k, &random);
    } else {
      const std::size_t added = 1 + random.next() * most_added;
      centers = results[best].centers;
      add_seeds(lloyd.blocks(), centers, std::min(k + added, points.size()), &random);
      centers = merged_down(lloyd.hurry(centers, 0, iterations_while_grown).centers, k);
    }
    results.push_back(lloyd.hurry(std::move(centers), trial_tolerance, most_hurried_iterations));
    if (results.back().error < results[best].error) best = results.size() - 1;
  }
  return results;
}

void descend_further(std::vector<Descent>& results, LloydDescent& lloyd, double tolerance) {
  for (Descent& result : results) {
    result = lloyd.hurry(std::move(result.centers), tolerance, most_hurried_iterations);
  }
}

/// k centers with a low sum of squared errors, for points of several channels on a safe scale.
///
/// Many starts and moves are tried on a few hundred points that stand for all. The best distinct
/// results then compete on ever finer points. The same points always give the same centers.
Points search_kmeans(const Points& points, std::size_t k, Effort& effort) {
  if (k >= points.size()) return points;
  Compaction compaction(points);
  Points first = compaction.refine_to(k);
  if (k == 1) return first;

  const std::size_t coarse = std::max(coarse_points, coarse_points_per_class * k);
  // With more classes, it pays to put like points into one block.
  constexpr std::size_t most_classes_unordered = 16;
  const bool ordered = k > most_classes_unordered;
  const auto parts = [&](std::size_t count) {
    const Points means = compaction.refine_to(count);
    return ordered ? compaction.parts_in_order() : means;
  };
  std::vector<Descent> results =
      leading_results(trial_descents(parts(coarse), first, effort), finalists, finalist_margin);

  const std::size_t middle = middle_factor * coarse;
  const bool has_middle = 2 * middle < points.size();
  if (has_middle) {
    const Points finer = parts(middle);
    LloydDescent on_finer(finer, effort);
    descend_further(results, on_finer, middle_tolerance);
  }
  const Points in_order = ordered ? compaction.points_in_order() : Points();
  LloydDescent lloyd(ordered ? in_order : points, effort);
  if (!has_middle) descend_further(results, lloyd, middle_tolerance);
  results = leading_results(std::move(results), 1, 0);
  descend_further(results, lloyd, final_tolerance);
  const int polish = std::max<std::size_t>(1, polish_pairs / (k * points.size()));
  return lloyd.converge(std::move(results.front().centers), polish).centers;
}

}  // namespace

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
