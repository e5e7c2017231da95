#include "cluster/algorithms.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <numeric>

#include "cluster/medoid_swaps.hpp"
#include "cluster/point_sets.hpp"

namespace isopleth::test {
namespace {

double least_cost_of_any_medoids(const Points& points, int k) {
  double least = INFINITY;
  for (unsigned set = 0; set < 1U << points.size(); ++set) {
    if (std::popcount(set) != k) continue;
    Centers medoids;
    for (std::size_t index = 0; index < points.size(); ++index) {
      if (set >> index & 1) medoids.push_back(value_at(points, index));
    }
    least = std::min(least, cost_of(points, medoids, 1));
  }
  return least;
}

Centers medoids_at(const Points& points, const std::vector<std::size_t>& indices) {
  Centers medoids;
  for (const std::size_t index : indices) medoids.push_back(value_at(points, index));
  return medoids;
}

Medoids swapped_from_the_first(const Points& points, std::size_t k) {
  const Execution execution;
  Effort effort(execution);
  std::vector<std::size_t> starts(k);
  std::iota(starts.begin(), starts.end(), 0);
  return swap_medoids(PointBlocks(points, effort), starts);
}

TEST(Kmedoids, EqualsBruteForceOnFewPoints) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Points points = blob_points(2 + seed % 10, seed % 3 ? 1 : 3, seed);
    // Even gaps make ties.
    if (seed % 6 == 1) std::iota(points.values.begin(), points.values.end(), 1e15);
    if (seed % 6 == 2) points.values.front() = -1e30;
    if (seed % 12 == 4) points.values.back() = 1e30;
    const int k = 1 + seed / 10 % points.size();
    const double least = least_cost_of_any_medoids(points, k);
    EXPECT_NEAR(cost_of(points, solve_kmedoids(points, {}, with_k(k)).centers, 1), least,
                1e-12 * least)
        << seed;
  }
}

TEST(Kmedoids, OneChannelEqualsTheEnumerationInAPlane) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const Points line = blob_points(40, 1, seed);
    Census census;
    for (std::size_t index = 0; index < line.size(); ++index)
      census[{line.values[index], 0}] = line.weights[index];
    const Points plane = points_of(census);
    const FitSettings settings = with_k(seed % 2 ? 4 : 36);
    EXPECT_NEAR(cost_of(line, solve_kmedoids(line, {}, settings).centers, 1),
                cost_of(plane, solve_kmedoids(plane, {}, settings).centers, 1), 1e-8);
  }
}

TEST(Kmedoids, OneChannelEqualsAPlainDynamicProgram) {
  const Points points = blob_points(900, 1, 3);
  const std::size_t size = points.size();
  std::vector<std::vector<double>> run_costs(size, std::vector<double>(size + 1, INFINITY));
  for (std::size_t first = 0; first < size; ++first) {
    std::size_t median = first;
    double cost = 0;
    double lead = 0;  // Of the weight above the median over the rest.
    for (std::size_t last = first; last < size; ++last) {
      cost += points.weights[last] * (points.values[last] - points.values[median]);
      lead += last == first ? -points.weights[last] : points.weights[last];
      for (; lead > 0; lead -= 2 * points.weights[++median]) {
        cost -= lead * (points.values[median + 1] - points.values[median]);
      }
      run_costs[first][last + 1] = cost;
    }
  }
  std::vector<double> best = run_costs[0];
  for (int k = 2; k <= 14; ++k) {
    for (std::size_t last = size; last > 0; --last) {
      for (std::size_t first = 1; first < last; ++first) {
        best[last] = std::min(best[last], best[first] + run_costs[first][last]);
      }
    }
    EXPECT_NEAR(cost_of(points, solve_kmedoids(points, {}, with_k(k)).centers, 1), best[size],
                1e-9 * best[size])
        << k;
  }
}

TEST(Kmedoids, NoSwapImprovesOnTheSwapSearch) {
  const Points points = blob_points(70, 3, 1);
  const Medoids result = swapped_from_the_first(points, 6);
  EXPECT_NEAR(result.cost, cost_of(points, medoids_at(points, result.indices), 1), 1e-8);
  for (std::size_t place = 0; place < result.indices.size(); ++place) {
    std::vector<std::size_t> other = result.indices;
    for (other[place] = 0; other[place] < points.size(); ++other[place]) {
      EXPECT_GT(cost_of(points, medoids_at(points, other), 1), result.cost - 1e-8);
    }
  }
}

TEST(Kmedoids, CompactionCostsLittleBesideSwapsOnAllPoints) {
  for (const int channels : {2, 3, 12}) {
    const Points points = blob_points(2000, channels, channels, 8);
    EXPECT_LT(cost_of(points, solve_kmedoids(points, {}, with_k(6)).centers, 1),
              1.01 * swapped_from_the_first(points, 6).cost);
  }
}

TEST(Kmedoids, CentersAreMembers) {
  for (const int channels : {1, 3}) {
    for (const std::size_t size : {12, 300, 3000}) {
      Points points = blob_points(size, channels, 4);
      for (const double value : points.values) points.members.push_back(value - 1e-7);
      for (const auto& center : solve_kmedoids(points, {}, with_k(4)).centers) {
        EXPECT_FALSE(std::ranges::search(points.members, center).empty());
      }
    }
  }
}

}  // namespace
}  // namespace isopleth::test
