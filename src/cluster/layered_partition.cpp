#include "cluster/layered_partition.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "cluster/monotone_minima.hpp"
#include "cluster/run_costs.hpp"

namespace isopleth {
namespace {

/// The places that a boundary may still take, in blocks of `step`.
struct Places {
  int low = 0;
  int high = 0;
  int step = 1;

  int blocks() const { return (high - low) / step + 1; }
  int first(int block) const { return low + block * step; }
  int last(int block) const { return std::min(high, first(block) + step - 1); }
};

struct Layer {
  std::vector<double> cost;
  std::vector<int> from;
};

template <class Cost>
Layer next_layer(const std::vector<double>& before, int blocks, const Cost& cost, Effort& effort) {
  constexpr double steps_per_block = 100;
  effort.add(steps_per_block * blocks);
  Layer layer{std::vector<double>(blocks), std::vector<int>(blocks)};
  monotone_minima(
      0, blocks, 0, static_cast<int>(before.size()) - 1,
      [&](int from, int block) { return before[from] + cost(from, block); },
      [&](int block, int from, double least) {
        layer.cost[block] = least;
        layer.from[block] = from;
        return true;
      });
  return layer;
}

// Narrows each boundary to the blocks that can beat `best_cost`, which it also lowers.
template <class Costs>
void narrow_places(const Costs& costs, std::vector<Places>& places, double& best_cost,
                   Effort& effort) {
  const std::size_t k = places.size() - 1;
  const auto run = [&](int first, int last) { return first < last ? costs(first, last) : 0; };
  const auto between = [&](std::size_t j, int left, int right) {
    return run(places[j].last(left), places[j + 1].first(right));
  };
  std::vector<std::vector<double>> bounds(k, {0.0});
  for (std::size_t j = 1; j < k; ++j) {
    const auto cost = [&](int from, int block) { return between(j - 1, from, block); };
    bounds[j] = next_layer(bounds[j - 1], places[j].blocks(), cost, effort).cost;
  }
  std::vector<double> after{0.0};
  std::vector<int> guess{0, costs.size()};
  for (std::size_t j = k - 1; j > 0; --j) {
    const auto cost = [&](int from, int block) { return between(j, block, from); };
    after = next_layer(after, places[j].blocks(), cost, effort).cost;
    std::ranges::transform(bounds[j], after, bounds[j].begin(), std::plus());
    const auto best = static_cast<int>(std::ranges::min_element(bounds[j]) - bounds[j].begin());
    guess.push_back(std::midpoint(places[j].first(best), places[j].last(best)));
  }

  std::ranges::sort(guess);
  double guess_cost = 0;
  for (std::size_t j = 0; j < k; ++j) guess_cost += run(guess[j], guess[j + 1]);
  best_cost = std::min(best_cost, guess_cost);

  const double limit = best_cost + costs.noise();
  for (std::size_t j = 1; j < k; ++j) {
    int first = 0;
    int last = places[j].blocks() - 1;
    while (first < last && bounds[j][first] > limit) ++first;
    while (first < last && bounds[j][last] > limit) --last;
    places[j] = {places[j].first(first), places[j].last(last), places[j].step};
  }
}

template <class Costs>
std::vector<int> best_among(const Costs& costs, const std::vector<Places>& places, Effort& effort) {
  const std::size_t k = places.size() - 1;
  std::vector<std::vector<int>> from(k + 1);
  std::vector<double> before{0.0};
  for (std::size_t j = 1; j <= k; ++j) {
    const auto cost = [&, left = places[j - 1].low, right = places[j].low](int a, int b) {
      return left + a < right + b ? costs(left + a, right + b) : unreachable;
    };
    Layer layer = next_layer(before, places[j].blocks(), cost, effort);
    before = std::move(layer.cost);
    from[j] = std::move(layer.from);
  }
  std::vector<int> boundaries(k + 1);
  int block = 0;
  for (std::size_t j = k; j > 0; block = from[j--][block]) boundaries[j] = places[j].low + block;
  return boundaries;
}

}  // namespace

template <class Costs>
std::vector<int> layered_partition(const Costs& costs, int k, Effort& effort) {
  constexpr int refinement = 4;
  const int n = costs.size();
  std::vector<Places> places(k + 1);
  for (int j = 1; j <= k; ++j) places[j] = {j == k ? n : j, n - k + j};

  // Blocks must be small beside a class for their bounds to rule anything out.
  const int fewest_blocks = std::max(128, 16 * k);
  int step = 1;
  while (k > 2 && step * refinement * fewest_blocks <= n) step *= refinement;
  for (double best_cost = unreachable; step > 1; step /= refinement) {
    for (Places& boundary : places) boundary.step = step;
    narrow_places(costs, places, best_cost, effort);
  }
  for (Places& boundary : places) boundary.step = 1;
  return best_among(costs, places, effort);
}

template std::vector<int> layered_partition(const SquaredCosts&, int, Effort&);
template std::vector<int> layered_partition(const AbsoluteCosts&, int, Effort&);

}  // namespace isopleth
