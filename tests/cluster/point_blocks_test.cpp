#include "cluster/point_blocks.hpp"
#include "cluster/compaction.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "cluster/clustering.hpp"
#include "cluster/point_sets.hpp"
#include "support/targets.hpp"

namespace isopleth::test {
namespace {

void expect_plain_assignment(const Points& points, const Points& centers,
                             const Assignment& assignment) {
  double error = 0;
  for (std::size_t index = 0; index < points.size(); ++index) {
    std::vector<double> squared;
    for (std::size_t label = 0; label < centers.size(); ++label) {
      squared.push_back(squared_gap(points[index], centers[label]));
    }
    const auto least = std::ranges::min_element(squared);
    EXPECT_EQ(assignment.labels[index], least - squared.begin());
    EXPECT_EQ(assignment.squared_distances[index], *least);
    EXPECT_EQ(assignment.moved[index / points_per_block] >> index % points_per_block & 1,
              assignment.labels[index] != assignment.previous_labels[index]);
    error += points.weights[index] * *least;
  }
  EXPECT_NEAR(assignment.error(), error, 1e-12 * error);
}

TEST(PointBlocks, EqualTheirPlainTwinsOnEachTarget) {
  const Execution execution;
  Effort effort(execution);
  for (const std::size_t size : {1, 31, 32, 33, 100}) {
    for (const int channels : {1, 3, 17}) {
      const Points points = blob_points(size, channels, 1);
      const PointBlocks blocks(points, effort);
      on_each_target([&] {
        Assignment assignment;
        for (const unsigned seed : {1, 2}) {
          Points centers = blob_points(5, channels, seed);
          append_point(centers, value_at(centers, 0));
          blocks.assign(centers, assignment);
          expect_plain_assignment(points, centers, assignment);
        }
        const std::vector<double> before = assignment.squared_distances;
        std::vector<double> distances;
        blocks.approach(points[0], assignment);
        blocks.measure(points[0], distances);
        for (std::size_t index = 0; index < size; ++index) {
          const double squared = squared_gap(points[index], points[0]);
          EXPECT_EQ(assignment.squared_distances[index], std::min(before[index], squared));
          EXPECT_EQ(distances[index], std::sqrt(squared));
        }
      });
    }
  }
}

TEST(PointBlocks, RuleOutNoCenterThatIsNearest) {
  const Execution execution;
  Effort effort(execution);
  for (const int channels : {2, 3, 17}) {
    Points scattered = blob_points(3000, channels, 1);
    // Whole numbers make ties.
    for (double& value : scattered.values) value = std::round(value);
    Compaction compaction(scattered);
    Points centers = compaction.refine_to(70);
    for (double& value : centers.values) value = std::round(value);
    append_point(centers, value_at(centers, 3));
    compaction.refine_to(200);
    const Points points = compaction.points_in_order();
    on_each_target([&] {
      Assignment assignment;
      PointBlocks(points, effort).assign(centers, assignment);
      expect_plain_assignment(points, centers, assignment);
    });
  }
}

TEST(Compaction, KeepsWeightAndMeanAndEndsAtThePoints) {
  for (const int channels : {1, 3, 7}) {
    const Points points = blob_points(500, channels, 1);
    const Points whole = Compaction(points).refine_to(1);
    EXPECT_EQ(whole.weights[0], std::reduce(points.weights.begin(), points.weights.end()));

    Compaction compaction(points);
    const Points parts = compaction.refine_to(40);
    const Points rejoined = Compaction(parts).refine_to(1);
    EXPECT_EQ(parts.size(), 40);
    EXPECT_EQ(rejoined.weights, whole.weights);
    EXPECT_LT(squared_gap(rejoined[0], whole[0]), 1e-20);

    const Centers all = SafeScale(points).restored(compaction.refine_to(9999));
    EXPECT_EQ(in_order(all), SafeScale(points).restored(points));
  }
}

}  // namespace
}  // namespace isopleth::test
