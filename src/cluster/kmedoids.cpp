#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/algorithms.hpp"
#include "cluster/clustering.hpp"
#include "cluster/compaction.hpp"
#include "cluster/lloyd_descent.hpp"
#include "cluster/medoid_swaps.hpp"
#include "cluster/optimal_partition.hpp"
#include "cluster/point_blocks.hpp"
#include "cluster/seeding.hpp"

namespace isopleth {
namespace {

/// The index of the point in `members` whose real pixel has the lowest sum of distances to them.
std::size_t best_of_nearest(const PointBlocks& blocks, const Points& real,
                            const std::vector<std::size_t>& members,
                            std::span<const double> center) {
  constexpr std::size_t most_candidates = 8;
  Points of_class = no_points(real.channels);
  of_class.values.reserve(members.size() * real.channels);
  std::vector<std::pair<double, std::size_t>> candidates;
  for (const std::size_t index : members) {
    append_point(of_class, blocks.points()[index], blocks.points().weights[index]);
    candidates.emplace_back(squared_gap(real[index], center), index);
  }
  const std::size_t count = std::min(most_candidates, candidates.size());
  std::ranges::partial_sort(candidates, candidates.begin() + count);
  candidates.resize(count);

  const PointBlocks class_blocks(of_class, blocks.effort());
  std::vector<double> distances;
  for (auto& [cost, index] : candidates) {
    class_blocks.measure(real[index], distances);
    cost = std::inner_product(of_class.weights.begin(), of_class.weights.end(), distances.begin(),
                              0.0);
  }
  return std::ranges::min(candidates).second;
}

/// Moves each center toward the geometric median of its class (Weiszfeld's iteration), with the
/// classes drawn anew each time. Returns the weighted sum of distances before the last move.
double move_to_medians(const PointBlocks& blocks, Points& centers) {
  constexpr int most_iterations = 40;
  constexpr double least_gain = 3e-5;
  // Any factor below 2 still lowers the cost.
  constexpr double overshoot = 1.8;
  // A point on a center would pin it there with an infinite pull.
  constexpr double least_share_of_distance = 0.02;
  const Points& points = blocks.points();
  const std::size_t channels = points.channels;
  const double pixels = points.total_weight();

  Assignment nearest;
  std::vector<double> sums;
  double cost = std::numeric_limits<double>::infinity();
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    blocks.assign(centers, nearest);
    std::vector<double>& distances = nearest.squared_distances;
    for (double& distance : distances) distance = std::sqrt(distance);
    const double previous = cost;
    cost = std::inner_product(points.weights.begin(), points.weights.end(), distances.begin(), 0.0);
    if (cost == 0 || previous - cost < least_gain * cost) break;

    const double least_distance = least_share_of_distance * cost / pixels;
    sums.assign(centers.values.size(), 0);
    std::ranges::fill(centers.weights, 0);
    for (std::size_t index = 0; index < points.size(); ++index) {
      const std::size_t label = nearest.labels[index];
      const double pull = points.weights[index] / std::max(distances[index], least_distance);
      centers.weights[label] += pull;
      for (std::size_t channel = 0; channel < channels; ++channel) {
        sums[label * channels + channel] +=
            pull * (points[index][channel] - centers[label][channel]);
      }
    }
    for (std::size_t at = 0; at < sums.size(); ++at) {
      if (const double pull = centers.weights[at / channels]; pull > 0) {
        centers.values[at] += overshoot * sums[at] / pull;
      }
    }
  }
  return cost;
}

/// Replaces each center by the best medoid among the points of its class that are nearest to it.
/// `real` has a real pixel for each point; the medoids are distinct ones of these.
Points medoids_near(const PointBlocks& blocks, const Points& real, Points centers) {
  occupy_all_classes(blocks, centers);
  Assignment nearest;
  blocks.assign(centers, nearest);
  std::vector<std::vector<std::size_t>> classes(centers.size());
  for (std::size_t index = 0; index < real.size(); ++index) {
    classes[nearest.labels[index]].push_back(index);
  }
  Points medoids = no_points(real.channels);
  for (std::size_t label = 0; label < centers.size(); ++label) {
    if (classes[label].empty()) continue;
    append_point(medoids, real[best_of_nearest(blocks, real, classes[label], centers[label])]);
  }
  return medoids;
}

/// Swaps are quadratic in the points, so more than this are compacted first.
constexpr std::size_t most_swapped_points = 1024;
constexpr std::size_t coarse_medoid_points = 256;
constexpr std::size_t coarse_points_per_medoid = 8;
constexpr std::size_t finer_medoid_factor = 8;
constexpr double pairs_for_restarts = 3e5;
constexpr double most_medoid_restarts = 32;
constexpr std::size_t medoid_finalists = 2;

Points points_at(const Points& points, const std::vector<std::size_t>& indices) {
  Points chosen = no_points(points.channels);
  for (const std::size_t index : indices) append_point(chosen, points[index]);
  return chosen;
}

/// For each center, the nearest point that no center before it took.
std::vector<std::size_t> nearest_free_points(const PointBlocks& blocks, const Points& centers) {
  std::vector<std::size_t> taken;
  std::vector<double> distances;
  for (std::size_t center = 0; center < centers.size(); ++center) {
    blocks.measure(centers[center], distances);
    distances.resize(blocks.points().size());
    for (const std::size_t index : taken)
      distances[index] = std::numeric_limits<double>::infinity();
    taken.push_back(std::ranges::min_element(distances) - distances.begin());
  }
  return taken;
}

/// The distinct results of swap searches, best first: from `starts`, or else from several seeds.
std::vector<Medoids> swapped_medoids(const Points& points, const Points& starts, std::size_t k,
                                     Effort& effort) {
  const PointBlocks blocks(points, effort);
  if (k == 1) return {{{0}, 0}};
  if (starts.size() > 0) return {swap_medoids(blocks, nearest_free_points(blocks, starts))};

  const int restarts =
      std::clamp(pairs_for_restarts / (points.size() * points.size()), 1.0, most_medoid_restarts);
  RandomStream random(0);
  std::vector<Medoids> results;
  for (int restart = 0; restart < restarts; ++restart) {
    Points seeds = no_points(points.channels);
    add_seeds(blocks, seeds, k, &random);
    results.push_back(swap_medoids(blocks, nearest_free_points(blocks, seeds)));
  }
  std::ranges::stable_sort(results, {}, &Medoids::cost);
  results.erase(std::ranges::unique(results, {}, &Medoids::cost).begin(), results.end());
  return results;
}

/// Swaps on a few points that stand for all find the layout; finer points then place the centers.
Points medoids_of_many(const Points& points, const Points& real, const Points& starts,
                       std::size_t k, Effort& effort) {
  const std::size_t coarse_count = std::max(coarse_medoid_points, coarse_points_per_medoid * k);
  Compaction compaction(points);
  const Points coarse = compaction.refine_to(coarse_count);
  const Points finer = compaction.refine_to(finer_medoid_factor * coarse_count);
  const PointBlocks finer_blocks(finer, effort);

  std::vector<Medoids> layouts = swapped_medoids(coarse, starts, k, effort);
  layouts.resize(std::min(layouts.size(), medoid_finalists));
  Points best;
  double least = std::numeric_limits<double>::infinity();
  for (const Medoids& layout : layouts) {
    Points centers = points_at(coarse, layout.indices);
    if (const double cost = move_to_medians(finer_blocks, centers); cost < least) {
      least = cost;
      best = std::move(centers);
    }
  }
  return medoids_near(PointBlocks(points, effort), real, std::move(best));
}

Points medoids_of(const Points& points, const Points& starts, std::size_t k, Effort& effort) {
  Points members;
  if (!points.members.empty()) members = {points.channels, points.members, points.weights, {}};
  const Points& real = points.members.empty() ? points : members;

  if (k >= real.size()) return real;
  if (real.channels == 1)
    return points_at(real, optimal_medians(real, static_cast<int>(k), effort));
  if (can_try_all_medoids(real, k)) {
    return points_at(real, try_all_medoids(PointBlocks(real, effort), k).indices);
  }
  if (k > 1 && real.size() <= std::max(most_swapped_points, coarse_points_per_medoid * k)) {
    return points_at(real, swapped_medoids(real, starts, k, effort).front().indices);
  }
  return medoids_of_many(points, real, starts, k, effort);
}

}  // namespace

Clustering solve_kmedoids(const Points& points, const Centers& starts,
                          const FitSettings& settings) {
  const SafeScale scale(points);
  Effort effort(settings.execution);
  const std::size_t k = starts.empty() ? settings.k.value() : starts.size();
  Clustering result;
  result.centers = scale.restored(medoids_of(scale.points(), scale.scaled(starts), k, effort));
  return result;
}

}  // namespace isopleth
