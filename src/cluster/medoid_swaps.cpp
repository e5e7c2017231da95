#include "cluster/medoid_swaps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/clustering.hpp"

namespace isopleth {
namespace {

constexpr double no_medoid = std::numeric_limits<double>::infinity();

/// A point's two nearest medoids, by their places in the list.
struct NearestTwo {
  double first = no_medoid;
  double second = no_medoid;
  std::uint32_t first_place = 0;
  std::uint32_t second_place = 0;

  void offer(double distance, std::uint32_t place) {
    if (distance < first) {
      *this = {distance, first, place, first_place};
    } else if (distance < second) {
      second = distance;
      second_place = place;
    }
  }
};

class SwapSearch {
 public:
  SwapSearch(const PointBlocks& blocks, std::vector<std::size_t> starts)
      : blocks_(blocks),
        points_(blocks.points()),
        nearest_(points_.size()),
        affected_(points_.size()) {
    medoids_.indices = std::move(starts);
    for (std::size_t index = 0; index < points_.size(); ++index) find_nearest(index);
    add_up();
  }

  const Medoids& medoids() const { return medoids_; }

  /// Puts `candidate` in the place of the medoid that is missed least, if that gains.
  bool try_swap(std::size_t candidate) {
    // Smaller gains may be rounding, and could lead in circles.
    constexpr double least_gain = 1e-12;
    if (nearest_[candidate].first == 0) return false;
    blocks_.measure(points_[candidate], distances_);
    std::size_t count = 0;
    for (std::size_t index = 0; index < points_.size(); ++index) {
      affected_[count] = index;
      count += distances_[index] < nearest_[index].second;
    }
    losses_ = removal_losses_;
    double gain = 0;
    for (const std::size_t index : std::span(affected_).first(count)) {
      const NearestTwo& near = nearest_[index];
      const double farther = std::max(distances_[index], near.first);
      gain += points_.weights[index] * (farther - distances_[index]);
      losses_[near.first_place] -= points_.weights[index] * (near.second - farther);
    }
    const auto loss = std::ranges::min_element(losses_);
    if (gain - *loss <= least_gain * (medoids_.cost + removal_losses_[loss - losses_.begin()])) {
      return false;
    }
    replace(loss - losses_.begin(), candidate);
    return true;
  }

 private:
  void find_nearest(std::size_t index) {
    NearestTwo near;
    for (std::size_t place = 0; place < medoids_.indices.size(); ++place) {
      near.offer(squared_gap(points_[index], points_[medoids_.indices[place]]), place);
    }
    nearest_[index] = {std::sqrt(near.first), std::sqrt(near.second), near.first_place,
                       near.second_place};
  }

  void replace(std::size_t place, std::size_t candidate) {
    medoids_.indices[place] = candidate;
    for (std::size_t index = 0; index < points_.size(); ++index) {
      if (nearest_[index].first_place == place || nearest_[index].second_place == place) {
        find_nearest(index);
      } else {
        nearest_[index].offer(distances_[index], place);
      }
    }
    add_up();
  }

  void add_up() {
    medoids_.cost = 0;
    removal_losses_.assign(medoids_.indices.size(), 0);
    for (std::size_t index = 0; index < points_.size(); ++index) {
      const NearestTwo& near = nearest_[index];
      medoids_.cost += points_.weights[index] * near.first;
      removal_losses_[near.first_place] += points_.weights[index] * (near.second - near.first);
    }
  }

  const PointBlocks& blocks_;
  const Points& points_;
  Medoids medoids_;
  std::vector<NearestTwo> nearest_;
  std::vector<double> removal_losses_;
  std::vector<double> losses_;
  std::vector<double> distances_;
  std::vector<std::size_t> affected_;
};

/// Visits the sets of medoids in order, sharing the distances of their common beginnings.
struct MedoidEnumeration {
  const Points& points;
  std::vector<std::vector<double>> distances;
  /// For each depth, each point's distance to the medoids chosen before it.
  std::vector<std::vector<double>> nearest;
  std::vector<std::size_t> chosen;
  Medoids best;

  void choose(std::size_t depth, std::size_t lowest) {
    const std::size_t still = chosen.size() - depth;
    for (std::size_t medoid = lowest; medoid + still <= points.size(); ++medoid) {
      chosen[depth] = medoid;
      std::vector<double>& next = nearest[depth + 1];
      for (std::size_t index = 0; index < points.size(); ++index) {
        next[index] = std::min(nearest[depth][index], distances[medoid][index]);
      }
      if (still > 1) {
        choose(depth + 1, medoid + 1);
      } else if (const double cost =
                     std::inner_product(next.begin(), next.end(), points.weights.begin(), 0.0);
                 cost < best.cost) {
        best = {chosen, cost};
      }
    }
  }
};

}  // namespace

Medoids swap_medoids(const PointBlocks& blocks, std::vector<std::size_t> starts) {
  constexpr std::size_t most_rounds = 50;
  const std::size_t size = blocks.points().size();
  SwapSearch search(blocks, std::move(starts));
  std::size_t untried = size;
  for (std::size_t turn = 0; untried > 0 && turn < most_rounds * size; ++turn) {
    untried = search.try_swap(turn % size) ? size : untried - 1;
  }
  return search.medoids();
}

bool can_try_all_medoids(const Points& points, std::size_t k) {
  constexpr double most_steps = 3e7;
  constexpr std::size_t most_points = 512;
  // The sets and their beginnings are (n + 1 choose k), and each takes a step for each point.
  const std::size_t size = points.size();
  double steps = size;
  for (std::size_t chosen = 1; chosen <= std::min(k, size + 1 - k); ++chosen) {
    steps = steps * (size + 2 - chosen) / chosen;
  }
  return size <= most_points && steps <= most_steps;
}

Medoids try_all_medoids(const PointBlocks& blocks, std::size_t k) {
  const Points& points = blocks.points();
  MedoidEnumeration all{.points = points,
                        .distances = std::vector<std::vector<double>>(points.size()),
                        .nearest = {k + 1, std::vector(points.size(), no_medoid)},
                        .chosen = std::vector<std::size_t>(k),
                        .best = {{}, no_medoid}};
  for (std::size_t index = 0; index < points.size(); ++index) {
    blocks.measure(points[index], all.distances[index]);
  }
  all.choose(0, 0);
  return all.best;
}

}  // namespace isopleth
