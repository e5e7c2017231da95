#include "cluster/medoid_polish.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/empty_classes.hpp"
#include "cluster/safe_scale.hpp"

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

}  // namespace

double move_to_medians(const PointBlocks& blocks, Points& centers) {
  constexpr int most_iterations = 40;
  constexpr double least_gain = 3e-5;
  // Any factor below 2 still lowers the cost.
  constexpr double overshoot = 1.8;
  // A point on a center would pin it there with an infinite pull.
  constexpr double least_share_of_distance = 0.02;
  const Points& points = blocks.points();
  const std::size_t channels = points.channels;
  const double pixels = std::accumulate(points.weights.begin(), points.weights.end(), 0.0);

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

}  // namespace isopleth
