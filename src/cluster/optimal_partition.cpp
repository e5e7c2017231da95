// Exact k-means on a line: dynamic programming over the places where one class ends.
//
// The cost of a run obeys the quadrangle inequality, so each layer is solved by divide and
// conquer. With many points, rounds on blocks of places first rule most of them out: leaving a
// block's own points uncounted gives a lower bound for every boundary inside it.

#include "cluster/optimal_partition.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "cluster/effort.hpp"

namespace isopleth {
namespace {

constexpr double unreachable = std::numeric_limits<double>::infinity();

/// The points on a line of their own: centered, scaled to about 1, and with no gap over a limit.
class RunCosts {
 public:
  RunCosts(const Points& points, double gap_limit) : sums_(points.size() + 1) {
    const auto gap = [&](std::size_t i) { return std::min(half_gap(points, i), gap_limit); };
    double widest = std::numeric_limits<double>::min();
    for (std::size_t i = 1; i < points.size(); ++i) widest = std::max(widest, gap(i));
    scale_ = std::ldexp(1.0, -std::ilogb(widest));

    // Summing outward from the middle keeps a far value at either end out of the other sums.
    const std::size_t middle = points.size() / 2;
    double x = 0;
    for (std::size_t i = middle; i < points.size(); ++i) {
      if (i > middle) x += gap(i) * scale_;
      sums_[i + 1] = sums_[i].with(x, points.weights[i]);
    }
    x = 0;
    for (std::size_t i = middle; i-- > 0;) {
      x -= gap(i + 1) * scale_;
      sums_[i] = sums_[i + 1].with(x, -points.weights[i]);
    }
  }

  /// Halved, so that it cannot overflow.
  static double half_gap(const Points& points, std::size_t i) {
    return points.values[i] / 2 - points.values[i - 1] / 2;
  }

  /// The squared error of the points from `first` up to, but without, `last`.
  double operator()(int first, int last) const {
    if (last <= first) return 0;
    const Sums& from = sums_[first];
    const Sums& to = sums_[last];
    const double sum = to.values - from.values;
    return (to.squares - from.squares) - sum * sum / (to.weight - from.weight);
  }

  int size() const { return static_cast<int>(sums_.size()) - 1; }
  double scale() const { return scale_; }
  /// A generous bound on the rounding error of a partition's cost.
  double noise() const { return 1e-13 * (sums_.back().squares - sums_.front().squares); }

 private:
  struct Sums {
    double weight = 0;
    double values = 0;
    double squares = 0;
    Sums with(double x, double w) const {
      return {weight + w, values + w * x, squares + w * x * x};
    }
  };
  std::vector<Sums> sums_;
  double scale_ = 1;
};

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

// Fills the blocks [begin, end) of `layer`, whose best predecessors lie in [low, high].
template <class Cost>
void fill_layer(Layer& layer, const std::vector<double>& before, const Cost& cost, int begin,
                int end, int low, int high) {
  while (begin < end) {
    const int block = (begin + end) / 2;
    double best = unreachable;
    int best_from = low;
    for (int from = low; from <= high; ++from) {
      const double total = before[from] + cost(from, block);
      best_from = total < best ? from : best_from;
      best = std::min(best, total);
    }
    layer.cost[block] = best;
    layer.from[block] = best_from;
    fill_layer(layer, before, cost, begin, block, low, best_from);
    begin = block + 1;
    low = best_from;
  }
}

template <class Cost>
Layer next_layer(const std::vector<double>& before, int blocks, const Cost& cost, Effort& effort) {
  constexpr double steps_per_block = 100;
  effort.add(steps_per_block * blocks);
  Layer layer{std::vector<double>(blocks), std::vector<int>(blocks)};
  fill_layer(layer, before, cost, 0, blocks, 0, static_cast<int>(before.size()) - 1);
  return layer;
}

// Narrows each boundary to the blocks that can beat `best_cost`, which it also lowers.
void narrow_places(const RunCosts& costs, std::vector<Places>& places, double& best_cost,
                   Effort& effort) {
  const std::size_t k = places.size() - 1;
  const auto between = [&](std::size_t j, int left, int right) {
    return costs(places[j].last(left), places[j + 1].first(right));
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
  for (std::size_t j = 0; j < k; ++j) guess_cost += costs(guess[j], guess[j + 1]);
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

std::vector<std::size_t> best_among(const RunCosts& costs, const std::vector<Places>& places,
                                    Effort& effort) {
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
  std::vector<std::size_t> boundaries(k + 1);
  int block = 0;
  for (std::size_t j = k; j > 0; block = from[j--][block]) boundaries[j] = places[j].low + block;
  return boundaries;
}

std::vector<std::size_t> partition_line(const RunCosts& costs, int k, Effort& effort) {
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

// A half gap that no class of the optimum can span. Wider ones can shrink to it without changing
// the answer, which frees the digits that far-apart groups of values use up.
double unspannable_gap(const Points& points, int k, const RunCosts& costs, double cost) {
  std::vector<double> gaps(points.size() - 1);
  for (std::size_t i = 1; i < points.size(); ++i) gaps[i - 1] = RunCosts::half_gap(points, i);
  // Cutting at the widest gaps bounds the cost even where the squares underflow.
  std::ranges::nth_element(gaps, gaps.begin() + (k - 1), std::greater());
  const double pixels = std::accumulate(points.weights.begin(), points.weights.end(), 0.0);
  const double by_gaps = gaps[k - 1] * static_cast<double>(points.size()) * std::sqrt(pixels);
  return 2 * std::min(by_gaps, std::sqrt(std::max(cost, 0.0) + costs.noise()) / costs.scale());
}

}  // namespace

std::vector<std::size_t> optimal_partition(const Points& points, int k,
                                           const Execution& execution) {
  if (k == 1) return {0, points.size()};
  if (static_cast<std::size_t>(k) == points.size()) {
    std::vector<std::size_t> each(points.size() + 1);
    std::iota(each.begin(), each.end(), 0);
    return each;
  }
  Effort effort(execution);
  for (double gap_limit = unreachable;;) {
    const RunCosts costs(points, gap_limit);
    std::vector<std::size_t> boundaries = partition_line(costs, k, effort);
    double cost = 0;
    for (int j = 0; j < k; ++j) cost += costs(boundaries[j], boundaries[j + 1]);
    if (cost > 1e7 * costs.noise()) return boundaries;

    const double tighter = unspannable_gap(points, k, costs, cost);
    if (!(tighter * costs.scale() < 0.5)) return boundaries;
    gap_limit = tighter;
  }
}

double mean_of_run(const Points& points, std::size_t first, std::size_t last) {
  const double extent = std::max(-points.values[first], points.values[last - 1]);
  const double scale = extent > 1e280 ? 0x1p-80 : 1.0;
  const double origin = points.values[first] * scale;
  double weight = 0;
  double sum = 0;
  for (std::size_t i = first; i < last; ++i) {
    weight += points.weights[i];
    sum += points.weights[i] * (points.values[i] * scale - origin);
  }
  return (origin + sum / weight) / scale;
}

}  // namespace isopleth
