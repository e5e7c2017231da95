#include "cluster/algorithms.hpp"

#include <gtest/gtest.h>

#include "cluster/point_sets.hpp"
#include "cluster/seeding.hpp"

namespace isopleth::test {
namespace {

/// Bells of the given middles and heights, on `size` even steps over 0..255.
Points bell_points(const std::map<double, double>& bells, int size = 256) {
  std::map<double, double> counts;
  for (int step = 0; step < size; ++step) {
    const double value = 255.0 * step / (size - 1);
    counts[value] = 1;
    for (const auto& [middle, height] : bells) {
      counts[value] += std::round(height * std::exp(-(value - middle) * (value - middle) / 50));
    }
  }
  return gray_points(counts);
}

TEST(GrayLevels, KeepWholeNumbersAndMapOthers) {
  const GrayLevels kept = gray_levels(gray_points({{3, 7}, {9, 2}}));
  EXPECT_EQ(kept.counts[3], 7);
  EXPECT_EQ(kept.value_of(9), 9);

  const GrayLevels mapped = gray_levels(gray_points({{-10, 1}, {-9, 2}, {-8, 3}, {500, 4}}));
  EXPECT_EQ(mapped.counts[0], 1);
  EXPECT_EQ(mapped.counts[1], 5);
  EXPECT_EQ(mapped.value_of(255), 500);

  EXPECT_EQ(gray_levels(gray_points({{0.5, 4}})).value_of(0), 0.5);
  const GrayLevels wide = gray_levels(gray_points({{-1.5e308, 1}, {1e300, 2}, {1.5e308, 3}}));
  EXPECT_EQ(wide.counts[128], 2);
  EXPECT_DOUBLE_EQ(wide.value_of(255), 1.5e308);
}

TEST(Ikm, FindsFrequentPeaks) {
  EXPECT_EQ(ikm_start(bell_points({{40, 900}, {120, 500}, {200, 20}}), {}), (Centers{{40}, {120}}));
  EXPECT_EQ(ikm_start(gray_points({{0, 5}, {1, 5}, {255, 5}}), {}), (Centers{{0}, {255}}));
  EXPECT_EQ(ikm_start(gray_points({{0, 70}, {255, 30}}), {}), (Centers{{0}}));
  FitSettings wide_window;
  wide_window.alpha = 1e-300;
  EXPECT_EQ(ikm_start(bell_points({{40, 900}, {120, 500}}), wide_window), (Centers{{40}}));
}

TEST(Akm, KeepsTheLastClassesAndDropsNearOnes) {
  const auto centers = [](const Points& points) { return solve_akm(points, {}, {}).centers; };
  EXPECT_EQ(centers(gray_points({{10, 20}, {100, 20}, {200, 20}})), (Centers{{10}, {100}, {200}}));
  EXPECT_EQ(centers(gray_points({{180, 5}, {200, 5}})), (Centers{{200}}));
  EXPECT_EQ(centers(gray_points({{-4.5, 5}})), (Centers{{-4.5}}));
}

TEST(Akm, WindowGrowsWithTheFrequentLevels) {
  EXPECT_EQ(makm_window(gray_points({{7, 1}})), 1);
  EXPECT_EQ(makm_window(gray_points({{1, 5}, {2, 5}, {3, 5}})), 2);
  EXPECT_EQ(makm_window(bell_points({})), 26);
}

TEST(Hbk, KeepsHighPeaksAndJoinsNearOnes) {
  const Points points = bell_points({{30, 900}, {60, 800}, {130, 50}, {200, 1000}});
  EXPECT_EQ(hbk_start(points, {}), (Centers{{30}, {200}}));
  EXPECT_EQ(hbk_start(points, with_k(1)), (Centers{{200}}));
  EXPECT_EQ(hbk_start(points, with_k(3)), (Centers{{30}, {60}, {200}}));
  EXPECT_EQ(hbk_start(points, with_k(9)).size(), 9);
}

TEST(Subtractive, TakesDensePeaksStrongestFirst) {
  for (const int size : {256, 20000}) {
    const Points points = bell_points({{40, 6000}, {120, 9000}, {210, 500}}, size);
    EXPECT_LT(greatest_difference(subtractive_start(points, {}), {{120}, {40}}), 0.5);
    EXPECT_LT(greatest_difference(subtractive_start(points, with_k(3)), {{120}, {40}, {210}}), 0.5);
  }
}

TEST(RandomStarts, UseThePublishedStream) {
  EXPECT_EQ(RandomStream(0).next(), (0xe220a8397b1dcdaf >> 11) * 0x1p-53);
}

TEST(RandomStarts, DrawPixelsNotValues) {
  const Points points = gray_points({{0, 1e9}, {1, 12}, {2, 1}});
  constexpr int draws = 2000;
  double random_ones = 0;
  double squared_ones = 0;
  for (int seed = 0; seed < draws; ++seed) {
    random_ones += random_start(points, with_k(2, seed)) == Centers{{0}, {1}};
    squared_ones += kmeanspp_start(points, with_k(2, seed)) == Centers{{0}, {1}};
  }
  EXPECT_NEAR(random_ones / draws, 12.0 / 13, 0.03);
  EXPECT_NEAR(squared_ones / draws, 12.0 / 16, 0.03);
}

}  // namespace
}  // namespace isopleth::test
