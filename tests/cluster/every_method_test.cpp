#include "cluster/algorithms.hpp"
#include "cluster/gmm.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <set>
#include <stdexcept>

#include "cluster/point_sets.hpp"
#include "support/targets.hpp"

namespace isopleth::test {
namespace {

Centers without_start(const Points& /*points*/, const FitSettings& /*settings*/) {
  return {};
}

struct StartAndSolver {
  const char* name;
  Start start;
  Solver solver;

  Centers fit(const Points& points, const FitSettings& settings) const {
    return solver(points, start(points, settings), settings).centers;
  }
};

void for_each_method(int channels, const std::function<void(const StartAndSolver&)>& check) {
  const StartAndSolver methods[] = {{"kmeans", without_start, solve_kmeans},
                                    {"lloyd", random_start, solve_lloyd},
                                    {"kmeans++", kmeanspp_start, solve_lloyd},
                                    {"subtractive", subtractive_start, solve_lloyd},
                                    {"hbk", hbk_start, solve_lloyd},
                                    {"fcm", kmeans_start, solve_fcm},
                                    {"fcm from random", random_start, solve_fcm},
                                    {"kmedoids", without_start, solve_kmedoids},
                                    {"kmedoids from random", random_start, solve_kmedoids}};
  for (const StartAndSolver& method : methods) {
    SCOPED_TRACE(method.name);
    if (channels == 1 || method.start != hbk_start) check(method);
  }
}

void expect_full_classes(const Points& points, int k, unsigned seed = 0) {
  for_each_method(points.channels, [&](const StartAndSolver& method) {
    const Centers centers = method.fit(points, with_k(k, seed));
    std::set<std::size_t> labels;
    for (std::size_t index = 0; index < points.size(); ++index) {
      labels.insert(nearest_center(points[index], centers).label);
    }
    EXPECT_EQ(centers.size(), k);
    EXPECT_EQ(labels.size(), k);
  });
}

Points mapped_points(const Points& points, const std::function<double(double)>& map) {
  Census census;
  for (std::size_t index = 0; index < points.size(); ++index) {
    std::vector<double> value = value_at(points, index);
    std::ranges::transform(value, value.begin(), map);
    census[value] += points.weights[index];
  }
  return points_of(census);
}

TEST(EveryMethod, GivesEachValueItsClassWhenKIsTheirNumber) {
  const Census cases[] = {{{{10}, 20}, {{100}, 20}, {{200}, 20}},
                          {{{0}, 1}, {{0.001}, 1}, {{1}, 1}},
                          {{{201}, 2e7}},
                          {{{0.1}, 3}},
                          {{{0, 0, 0}, 97}, {{255, 0, 0}, 1}, {{0, 255, 0}, 1}, {{0, 0, 255}, 1}}};
  for (const Census& census : cases) {
    const Points points = points_of(census);
    Centers values;
    for (const auto& entry : census) values.push_back(entry.first);
    for_each_method(points.channels, [&](const StartAndSolver& method) {
      for (unsigned seed = 0; seed < 10; ++seed) {
        EXPECT_EQ(in_order(method.fit(points, with_k(points.size(), seed))), values);
      }
    });
  }
}

TEST(EveryMethod, GivesKFullClassesOnCoarseGridsWithManyTies) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    const Points points = mapped_points(blob_points(2 + seed % 40, 1 + seed % 3, seed),
                                        [](double value) { return std::round(value / 8); });
    expect_full_classes(points, 1 + seed * 7 % points.size(), seed);
  }
}

TEST(EveryMethod, GivesKFullClassesAtAnyOffsetAndScale) {
  const std::function<double(double)> maps[] = {
      [](double value) { return 1e15 + value; }, [](double value) { return value * 1e-310; },
      [](double value) { return (value - 50) * 2e306; },
      [](double value) { return value < 50 ? value : 1e15 + value; }};
  for (const int channels : {1, 3}) {
    for (const std::size_t size : {20, 1300}) {
      for (const auto& map : maps) {
        SCOPED_TRACE(testing::Message() << channels << " x " << size << ", map " << &map - maps);
        expect_full_classes(mapped_points(blob_points(size, channels, 1), map), 6);
      }
    }
  }
}

TEST(EveryMethod, SpendsOneClassOnAnOutlier) {
  for (const int channels : {1, 3}) {
    for (const double outlier : {-1e30, 1e30}) {
      const Points rest = blob_points(1500, channels, 2);
      Points points = rest;
      points.values.insert(outlier < 0 ? points.values.begin() : points.values.end(), channels,
                           outlier);
      points.weights.insert(outlier < 0 ? points.weights.begin() : points.weights.end(), 1);
      expect_full_classes(points, 5);
      for_each_method(channels, [&](const StartAndSolver& method) {
        const Centers centers = method.fit(points, with_k(5));
        EXPECT_EQ(std::ranges::count(centers, std::vector(channels, outlier)), 1);
        if (method.start != without_start && method.start != kmeans_start) return;
        const int power = method.solver == solve_kmedoids ? 1 : 2;
        EXPECT_NEAR(
            cost_of(points, centers, power) / cost_of(rest, method.fit(rest, with_k(4)), power), 1,
            0.01);
      });
    }
  }
}

TEST(EveryMethod, GivesTheSameBitsOnEachTargetAndThreadCount) {
  for (const Points& points :
       {blob_points(5000, 1, 3), blob_points(700, 3, 4), blob_points(9001, 40, 5)}) {
    for_each_method(points.channels, [&](const StartAndSolver& method) {
      FitSettings settings = with_k(6);
      settings.execution.threads = 1;
      const Centers expected = method.fit(points, settings);
      on_each_target([&] {
        settings.execution.threads += 1;
        EXPECT_EQ(method.fit(points, settings), expected);
      });
    });
  }
}

TEST(Gmm, GivesKFullClassesOnTiesAndAtAnyScale) {
  const std::function<double(double)> maps[] = {[](double value) { return std::round(value / 8); },
                                                [](double value) { return 1e15 + value; },
                                                [](double value) { return value * 1e-290; },
                                                [](double value) { return (value - 50) * 2e306; }};
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    const Points points =
        mapped_points(blob_points(2 + seed % 41, 1 + seed % 3, seed), maps[seed % 4]);
    const std::size_t k = 1 + seed * 7 % points.size();
    EXPECT_EQ(solve_gmm(points, {}, with_k(k)).centers.size(), k);
  }
}

TEST(EveryMethod, CanBeStoppedInALongFit) {
  FitSettings settings = with_k(700);
  settings.execution.progress = [](double) { throw std::runtime_error("stop"); };
  const Points points = blob_points(20000, 8, 6);
  for_each_method(points.channels, [&](const StartAndSolver& method) {
    EXPECT_THROW(method.fit(points, settings), std::runtime_error);
  });
}

}  // namespace
}  // namespace isopleth::test
