#include "cluster/optimal_partition.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <random>

namespace isopleth {
namespace {

Points line_points(const std::map<double, double>& weights) {
  Points points;
  for (const auto& [value, weight] : weights) {
    points.values.push_back(value);
    points.weights.push_back(weight);
  }
  return points;
}

// Calls `take(last, error)` for each run that starts at `first`, by Welford's stable update.
template <class Take>
void run_errors(const Points& points, std::size_t first, std::size_t end, Take take) {
  long double weight = 0;
  long double mean = 0;
  long double error = 0;
  for (std::size_t i = first; i < end; ++i) {
    const long double gap =
        static_cast<long double>(points.values[i]) - points.values[first] - mean;
    error += gap * gap * weight * points.weights[i] / (weight + points.weights[i]);
    weight += points.weights[i];
    mean += gap * points.weights[i] / weight;
    take(i + 1, error);
  }
}

long double lowest_error_by_trying_all(const Points& points, int k) {
  std::vector<long double> best(points.size() + 1, HUGE_VALL);
  best[0] = 0;
  for (int j = 0; j < k; ++j) {
    std::vector<long double> next(best.size(), HUGE_VALL);
    for (std::size_t first = 0; first < points.size(); ++first) {
      if (std::isinf(best[first])) continue;
      run_errors(points, first, points.size(), [&](std::size_t last, long double error) {
        next[last] = std::min(next[last], best[first] + error);
      });
    }
    best = next;
  }
  return best.back();
}

bool is_optimal(const Points& points, int k) {
  const std::vector<std::size_t> boundaries = optimal_partition(points, k);
  long double total = 0;
  for (int j = 0; j < k; ++j) {
    if (boundaries[j] >= boundaries[j + 1]) return false;
    run_errors(points, boundaries[j], boundaries[j + 1], [&](std::size_t last, long double error) {
      if (last == boundaries[j + 1]) total += error;
    });
  }
  return boundaries[0] == 0 && boundaries[k] == points.size() &&
         total <= lowest_error_by_trying_all(points, k) * (1 + 1e-9L);
}

TEST(OptimalPartition, EqualsBruteForceOnAnySmallInput) {
  EXPECT_TRUE(rc::check([](const std::map<std::int16_t, std::uint8_t>& levels) {
    RC_PRE(!levels.empty());
    std::map<double, double> weights;
    for (const auto& [level, count] : levels) weights[level] = count + 1;
    const int k = *rc::gen::inRange(1, static_cast<int>(weights.size()) + 1);
    RC_ASSERT(is_optimal(line_points(weights), k));
  }));
}

TEST(OptimalPartition, EqualsBruteForceWhereBlocksRulePlacesOut) {
  std::mt19937 random(8);
  for (int round = 0; round < 6; ++round) {
    std::map<double, double> weights;
    while (weights.size() < (round == 0 ? 2100U : 600U)) {
      const auto value = static_cast<double>(random() % 5 * (random() % 4000) + random() % 300);
      weights[value] += random() % 50 == 0 ? 5000 : 1;
    }
    EXPECT_TRUE(is_optimal(line_points(weights), 3 + round)) << round;
  }
}

TEST(OptimalPartition, EqualsBruteForceWithManyClasses) {
  std::mt19937 random(10);
  for (const int k : {11, 12, 17, 40, 150}) {
    std::map<double, double> clumps;
    while (clumps.size() < (k < 20 ? 1200U : 300U)) {
      const auto value = static_cast<double>(random() % 5 * (random() % 4000) + random() % 300);
      clumps[value] += random() % 50 == 0 ? 5000 : 1;
    }
    EXPECT_TRUE(is_optimal(line_points(clumps), k)) << k;
  }
}

TEST(OptimalPartition, FindsKWhereSeveralNumbersOfClassesTie) {
  std::map<double, double> ramp;
  for (int value = 0; value < 64; ++value) ramp[value] = 1;
  for (int k = 1; k <= 64; ++k) EXPECT_TRUE(is_optimal(line_points(ramp), k)) << k;
}

TEST(OptimalPartition, EndsOnGapsTooSmallToScale) {
  constexpr double least = std::numeric_limits<double>::denorm_min();
  EXPECT_TRUE(is_optimal(line_points({{0, 1}, {least, 1}, {1, 1}, {2, 1}}), 3));
  std::map<double, double> tail;
  for (int i = 0; i < 200; ++i) tail[std::exp(-std::pow(i * 0.137, 2))] = 1;
  for (const std::size_t k : {std::size_t{5}, tail.size() - 1}) {
    const std::vector<std::size_t> bounds =
        optimal_partition(line_points(tail), static_cast<int>(k));
    EXPECT_EQ(bounds.size(), k + 1);
    EXPECT_EQ(std::ranges::adjacent_find(bounds, std::greater_equal()), bounds.end());
  }
}

TEST(OptimalPartition, IsNotMisledByOffsetsOutliersOrScale) {
  std::mt19937 random(9);
  for (const double far : {0.0, 1e4, 1e9, 1e14, 1e30, -1e30, 1e300, -1.7e308}) {
    for (const double scale : {1.0, 1e-200}) {
      for (const int far_values : {1, 60}) {
        std::map<double, double> weights;
        for (int i = 0; i < 40; ++i) weights[scale * static_cast<double>(random() % 1000) / 8] += 1;
        for (int i = 0; i < far_values; ++i)
          weights[far + static_cast<double>(random() % 100)] += 1e6;
        for (const int k : {6, 20}) {
          EXPECT_TRUE(is_optimal(line_points(weights), k))
              << far << " " << scale << " " << far_values << " " << k;
        }
      }
    }
  }
}

}  // namespace
}  // namespace isopleth
