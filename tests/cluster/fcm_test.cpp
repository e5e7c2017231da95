#include "cluster/algorithms.hpp"

#include <gtest/gtest.h>

#include "cluster/clustering.hpp"
#include "cluster/fuzzy_step.hpp"
#include "cluster/point_sets.hpp"
#include "support/targets.hpp"

namespace isopleth::test {
namespace {

std::vector<double> memberships_of(const std::vector<double>& value, const Centers& centers,
                                   double fuzziness) {
  std::vector<double> memberships(centers.size());
  fuzzy_memberships(value, centers, fuzziness, memberships);
  return memberships;
}

Centers plain_fuzzy_step(const Points& points, const Centers& centers, double fuzziness) {
  Centers next(centers.size(), std::vector<double>(points.channels));
  std::vector<double> totals(centers.size());
  for (std::size_t index = 0; index < points.size(); ++index) {
    const auto memberships = memberships_of(value_at(points, index), centers, fuzziness);
    for (std::size_t label = 0; label < centers.size(); ++label) {
      const double pull = points.weights[index] * std::pow(memberships[label], fuzziness);
      totals[label] += pull;
      for (int channel = 0; channel < points.channels; ++channel) {
        next[label][channel] += pull * points[index][channel];
      }
    }
  }
  for (std::size_t label = 0; label < centers.size(); ++label) {
    for (double& coordinate : next[label]) coordinate /= totals[label];
  }
  return next;
}

TEST(FuzzyMemberships, FollowTheFormulaAtAnyScale) {
  for (const double unit : {1.0, 1e-300, 1e300}) {
    const Centers centers{{0, 0}, {4 * unit, 0}};
    EXPECT_NEAR(memberships_of({unit, 0}, centers, 2)[0], 0.9, 1e-15);
    EXPECT_NEAR(memberships_of({unit, 0}, centers, 3)[1], 0.25, 1e-15);
    EXPECT_EQ(memberships_of({unit, 0}, centers, 1.0001), (std::vector{1.0, 0.0}));
    EXPECT_EQ(memberships_of(centers[1], centers, 2), (std::vector{0.0, 1.0}));
  }
}

TEST(FuzzyStep, EqualsItsPlainTwinOnEachTarget) {
  for (const double fuzziness : {1.1, 2.0, 3.5}) {
    for (const Points& points : {blob_points(33, 1, 1), blob_points(4200, 3, 2)}) {
      const Centers starts = random_start(points, with_k(5));
      const Centers expected = plain_fuzzy_step(points, starts, fuzziness);
      const SafeScale scale(points);
      const Execution execution;
      Effort effort(execution);
      on_each_target([&] {
        const FuzzyStep step =
            fuzzy_step(PointBlocks(points, effort), scale.scaled(starts), fuzziness);
        EXPECT_LT(greatest_difference(scale.restored(step.centers), expected), 1e-10);
        EXPECT_NEAR(step.hard_error / cost_of(points, starts, 2), 1, 1e-12);
      });
    }
  }
}

TEST(Fcm, EndsWhereThePlainIterationDoes) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const Points points = blob_points(50, 1 + seed % 3, seed);
    FitSettings settings = with_k(2 + seed % 4, seed);
    settings.fuzziness = seed % 2 ? 2 : 1.5;
    const Centers starts = random_start(points, settings);
    Centers expected = starts;
    for (Centers before; greatest_difference(before, expected) > 1e-9;) {
      before = expected;
      expected = plain_fuzzy_step(points, before, settings.fuzziness);
    }
    EXPECT_LT(greatest_difference(solve_fcm(points, starts, settings).centers, expected), 1e-5)
        << seed;
  }
}

TEST(Fcm, IsKmeansForAFuzzinessNearOne) {
  FitSettings settings;
  settings.fuzziness = 1.0001;
  const Points points = gray_points({{0, 1}, {0.1, 1}, {0.9, 1}, {1, 1}});
  EXPECT_LT(greatest_difference(solve_fcm(points, {{0}, {1}}, settings).centers, {{0.05}, {0.95}}),
            1e-12);
}

TEST(Fcm, PartsEqualStarts) {
  const Points points = gray_points({{0, 9}, {1, 9}, {100, 9}, {101, 9}});
  EXPECT_LT(
      greatest_difference(in_order(solve_fcm(points, {{7}, {7}}, {}).centers), {{0.5}, {100.5}}),
      1e-3);
}

}  // namespace
}  // namespace isopleth::test
