#include "cluster/optimal_partition.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "cluster/layered_partition.hpp"
#include "cluster/monotone_minima.hpp"
#include "cluster/priced_partition.hpp"
#include "cluster/run_costs.hpp"

namespace isopleth {
namespace {

// A half gap that no class of the optimum can span. Wider ones can shrink to it without changing
// the answer, which frees the digits that far-apart groups of values use up.
template <class Costs>
double unspannable_gap(const Points& points, int k, const Costs& costs, double cost) {
  const auto root = [](double value) { return Costs::power == 2 ? std::sqrt(value) : value; };
  std::vector<double> gaps(points.size() - 1);
  for (std::size_t i = 1; i < points.size(); ++i) gaps[i - 1] = LineSums::half_gap(points, i);
  // Cutting at the widest gaps bounds the cost even where the squares underflow.
  std::ranges::nth_element(gaps, gaps.begin() + (k - 1), std::greater());
  const double pixels = std::accumulate(points.weights.begin(), points.weights.end(), 0.0);
  const double by_gaps = gaps[k - 1] * static_cast<double>(points.size()) * root(pixels);
  return 2 * std::min(by_gaps, root(std::max(cost, 0.0) + costs.noise()) / costs.scale());
}

// `read(costs, bounds)` of the k cheapest runs.
template <class Costs, class Read>
std::vector<std::size_t> read_cheapest(const Points& points, int k, Effort& effort, Read read) {
  constexpr int most_layers = 10;
  const bool trivial = k == 1 || static_cast<std::size_t>(k) == points.size();
  for (double gap_limit = unreachable;;) {
    const Costs costs(points, gap_limit);
    const std::vector<int> bounds = k <= most_layers || trivial
                                        ? layered_partition(costs, k, effort)
                                        : priced_partition(costs, k, effort);
    double cost = 0;
    for (int j = 0; j < k; ++j) cost += costs(bounds[j], bounds[j + 1]);
    if (trivial || cost > 1e7 * costs.noise()) return read(costs, bounds);
    // No scale resolves gaps below the least normal double.
    gap_limit =
        std::max(unspannable_gap(points, k, costs, cost), std::numeric_limits<double>::min());
    if (!(gap_limit * costs.scale() < 0.5)) return read(costs, bounds);
  }
}

}  // namespace

std::vector<std::size_t> optimal_partition(const Points& points, int k,
                                           const Execution& execution) {
  Effort effort(execution);
  return read_cheapest<SquaredCosts>(points, k, effort, [](const auto&, const auto& bounds) {
    return std::vector<std::size_t>(bounds.begin(), bounds.end());
  });
}

std::vector<std::size_t> optimal_medians(const Points& points, int k, Effort& effort) {
  return read_cheapest<AbsoluteCosts>(points, k, effort,
                                      [k](const auto& costs, const auto& bounds) {
                                        std::vector<std::size_t> medians(k);
                                        for (int j = 0; j < k; ++j)
                                          medians[j] = costs.median(bounds[j], bounds[j + 1]);
                                        return medians;
                                      });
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
