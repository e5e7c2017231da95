#include "cluster/algorithms.hpp"

#include <gtest/gtest.h>

#include "cluster/point_sets.hpp"

namespace isopleth::test {
namespace {

/// Nothing if a class is empty.
Centers class_means(const Points& points, const std::vector<std::size_t>& labels, std::size_t k) {
  Centers means(k, std::vector<double>(points.channels));
  std::vector<double> weights(k);
  for (std::size_t index = 0; index < points.size(); ++index)
    weights[labels[index]] += points.weights[index];
  for (std::size_t index = 0; index < points.size(); ++index) {
    for (int channel = 0; channel < points.channels; ++channel) {
      means[labels[index]][channel] +=
          points[index][channel] * points.weights[index] / weights[labels[index]];
    }
  }
  return std::ranges::count(weights, 0) > 0 ? Centers{} : means;
}

Clustering plain_lloyd(const Points& points, const Centers& starts) {
  Clustering result;
  result.centers = starts;
  std::vector<std::size_t> previous;
  for (result.iterations = 1; !result.centers.empty(); ++*result.iterations) {
    std::vector<std::size_t> labels;
    for (std::size_t index = 0; index < points.size(); ++index) {
      labels.push_back(nearest_center(points[index], result.centers).label);
    }
    if (labels == previous) break;
    result.centers = class_means(points, labels, starts.size());
    previous = labels;
  }
  return result;
}

double least_error_of_any_labels(const Points& points, std::size_t k) {
  double least = INFINITY;
  std::vector<std::size_t> labels(points.size());
  while (labels.back() == 0) {
    const Centers means = class_means(points, labels, k);
    if (!means.empty()) least = std::min(least, cost_of(points, means, 2));
    for (std::size_t& label : labels) {
      label = (label + 1) % k;
      if (label != 0) break;
    }
  }
  return least;
}

TEST(Lloyd, FollowsThePlainIteration) {
  int compared = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const Points points = blob_points(20 + 7 * seed, 1 + seed % 4, seed);
    const Centers starts = random_start(points, with_k(1 + seed % 7, seed));
    const Clustering expected = plain_lloyd(points, starts);
    if (expected.centers.empty()) continue;
    ++compared;
    const Clustering result = solve_lloyd(points, starts, {});
    EXPECT_LT(greatest_difference(in_order(result.centers), in_order(expected.centers)), 1e-10)
        << seed;
    EXPECT_EQ(result.iterations, expected.iterations) << seed;
  }
  EXPECT_GT(compared, 30);
}

TEST(Lloyd, RefillsEmptyClassesFromTheFarthestValues) {
  const Points gray = gray_points({{0, 5}, {1, 5}, {10, 5}, {30, 1}});
  const Points color = points_of({{{0, 7}, 5}, {{1, 7}, 5}, {{10, 7}, 5}, {{30, 7}, 1}});
  for (const double start : {0.0, 1000.0, -1e300}) {
    EXPECT_EQ(in_order(solve_lloyd(gray, {{0}, {start}, {start}}, {}).centers),
              (Centers{{0.5}, {10}, {30}}));
    EXPECT_EQ(in_order(solve_lloyd(color, {{0, 7}, {start, 7}, {start, 7}}, {}).centers),
              (Centers{{0.5, 7}, {10, 7}, {30, 7}}));
  }
}

TEST(Lloyd, GivesTheValuesThemselvesForMoreStartsThanValues) {
  EXPECT_EQ(solve_lloyd(gray_points({{0, 8}, {255, 8}}), {{1}, {2}, {3}}, {}).centers,
            (Centers{{0}, {255}}));
}

TEST(Lloyd, PutsAValueHalfwayIntoTheLowerClass) {
  EXPECT_EQ(solve_lloyd(gray_points({{0, 1}, {1, 1}, {2, 1}}), {{2}, {0}}, {}).centers,
            (Centers{{0.5}, {2}}));
}

TEST(KmeansSearch, EqualsBruteForceOnFewPoints) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    const Points points = blob_points(5 + seed % 4, 2 + seed % 3, seed);
    const int k = 2 + seed % 5 / 3;
    const double error = cost_of(points, kmeans_start(points, with_k(k)), 2);
    EXPECT_NEAR(error / least_error_of_any_labels(points, k), 1, 1e-12) << seed;
  }
}

TEST(KmeansSearch, MatchesTheBestOfTenStarts) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Points points = blob_points(2500, 2 + seed, seed, 12);
    const int k = 4 + 3 * seed;
    double best = INFINITY;
    for (unsigned start = 0; start < 10; ++start) {
      const Centers starts = kmeanspp_start(points, with_k(k, start));
      best = std::min(best, cost_of(points, solve_lloyd(points, starts, {}).centers, 2));
    }
    EXPECT_LT(cost_of(points, kmeans_start(points, with_k(k)), 2), 1.005 * best) << seed;
  }
}

}  // namespace
}  // namespace isopleth::test
