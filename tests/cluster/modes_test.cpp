#include "cluster/modes.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>

#include "summary/neighborhood.hpp"

namespace isopleth {
namespace {

// An image whose channels all follow one function, each with noise of its own.
struct Scene {
  int height = 96;
  int width = 96;
  int channels = 1;
  std::function<double(int y, int x)> level;
  double noise = 0;
  std::function<double(double)> stored = std::identity();

  Clustering classes(std::optional<int> k = {}) const {
    std::mt19937 random(1);
    std::normal_distribution<double> normal;
    std::vector<double> pixels;
    std::map<std::vector<double>, double> counts;
    for (int i = 0; i < height * width; ++i) {
      for (int c = 0; c < channels; ++c)
        pixels.push_back(stored(level(i / width, i % width) + noise * normal(random)));
      counts[{pixels.end() - channels, pixels.end()}] += 1;
    }
    points = {};
    points.channels = channels;
    for (const auto& [value, count] : counts) {
      points.values.insert(points.values.end(), value.begin(), value.end());
      points.weights.push_back(count);
    }
    const Box box{.height = height, .width = width};
    PixelSample sample = empty_neighborhoods(channels);
    sample.level = sample_level(box.pixels(), sample.capacity) + thinning;
    add_neighborhoods(sample, box, {box, PixelType::float64, channels, pixels.data()}, box.shape());
    FitSettings settings;
    settings.k = k;
    if (k) settings.k = std::min<int>(*k, points.size());
    Clustering found = find_modes(points, RankedSample(sample), settings);
    EXPECT_FALSE(found.basis.empty());
    return found;
  }

  std::size_t count() const { return classes().centers.size(); }

  int thinning = 0;
  mutable Points points = {};
};

double three_stripes(int /*y*/, int x) {
  return x < 32 ? 40 : x < 64 ? 120 : 200;
}
double plain_level(int /*y*/, int /*x*/) {
  return 100;
}
double rounded_level(double value) {
  return std::round(value);
}

class ModesByChannels : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Modes, ModesByChannels, testing::Values(1, 3, 40));

TEST_P(ModesByChannels, FindsStripesWithAndWithoutNoise) {
  for (const double noise : {0.0, 0.2, 5.0, 20.0}) {
    Centers centers =
        Scene{96, 96, GetParam(), three_stripes, noise, rounded_level}.classes().centers;
    std::ranges::sort(centers);
    ASSERT_EQ(centers.size(), 3) << noise;
    for (int j = 0; j < 3; ++j) EXPECT_NEAR(centers[j][0], 40 + 80 * j, 2) << noise;
  }
}

TEST_P(ModesByChannels, NoiseAloneIsOneClass) {
  for (const double noise : {0.0, 0.25, 0.7, 10.0}) {
    EXPECT_EQ((Scene{64, 64, GetParam(), plain_level, noise, rounded_level}.count()), 1) << noise;
  }
  EXPECT_EQ((Scene{1, 400, GetParam(), plain_level, 10}.count()), 1);
  const auto clipped = [](double value) { return std::min(std::round(value), 100.0); };
  EXPECT_EQ((Scene{64, 64, GetParam(), plain_level, 10, clipped}.count()), 1);
}

TEST_P(ModesByChannels, FindsAnObjectThatTheSampleMisses) {
  const auto spot = [](int y, int x) { return y / 3 == 5 && x / 3 == 7 ? 115 : 100; };
  Scene scene{96, 96, GetParam(), spot, 1};
  scene.thinning = 4;
  const Centers centers = scene.classes().centers;
  ASSERT_EQ(centers.size(), 2);
  EXPECT_NEAR(std::ranges::max(centers)[0], 115, 1.5);
}

TEST_P(ModesByChannels, PaddingIsOneMoreClassHoweverFar) {
  for (const double padding : {0.0, -2000.0, -1e30}) {
    const auto level = [](int y, int x) { return y < 50 ? -1000 : three_stripes(y, x); };
    const auto stored = [&](double value) { return value < -500 ? padding : value; };
    EXPECT_EQ((Scene{96, 96, GetParam(), level, 5, stored}.count()), 4) << padding;
  }
}

TEST_P(ModesByChannels, ARampIsSummarizedByAFewRanges) {
  const std::size_t count = Scene{64, 256, GetParam(), [](int, int x) { return x; }, 1}.count();
  EXPECT_GE(count, 3);
  EXPECT_LE(count, 8);
}

TEST(Modes, FewCleanValuesAreClassesInAnyShape) {
  const std::vector<double> values{0, 0.001, 1};
  EXPECT_EQ((Scene{1, 3, 1, [&](int, int x) { return values[x]; }}.count()), 3);
  EXPECT_EQ((Scene{1, 300, 1, [&](int, int x) { return values[x % 3]; }}.count()), 3);
  EXPECT_EQ(
      (Scene{10, 10, 3, [](int y, int x) { return y == 0 && x < 3 ? 80 * (x + 1) : 0; }}.count()),
      4);
  EXPECT_EQ((Scene{40, 400, 1, [](int, int x) { return x / 20; }}.count()), 20);
  EXPECT_EQ((Scene{1, 1, 1, plain_level}.count()), 1);
}

TEST(Modes, ScaleOffsetAndHotPixelsChangeNothing) {
  const auto hot = [](int y, int x) {
    return y % 31 == 7 && x % 29 == 3 ? 1e30 : three_stripes(y, x);
  };
  for (const double scale : {1e-9, 257.0, 1e20}) {
    const auto stored = [&](double value) { return (value + 60000) * scale; };
    const Clustering classes = Scene{96, 96, 1, hot, 8, stored}.classes();
    ASSERT_EQ(classes.thresholds.size(), 2);
    EXPECT_NEAR(classes.thresholds[0] / scale, 60080, 2);
    EXPECT_NEAR(classes.thresholds[1] / scale, 60160, 2);
  }
}

TEST(Modes, TheBoundaryOfARareClassIsWhereBothAreEquallyLikely) {
  const Scene scene{150, 150, 1, [](int, int x) { return x < 3 ? 4 : 0; }, 1};
  const Clustering classes = scene.classes();
  ASSERT_EQ(classes.thresholds.size(), 1);
  EXPECT_NEAR(classes.thresholds[0], 2 + std::log(49.0) / 4, 0.25);
}

TEST(Modes, AGivenCountKeepsTheStrongestPeaksOrDividesTheWidestClass) {
  const Scene scene{96, 96, 1, [](int, int x) { return x < 8 ? 0 : x < 50 ? 100 : 130; }, 3};
  EXPECT_NEAR(scene.classes(2).thresholds.at(0), 115, 2);
  const Clustering four = scene.classes(4);
  ASSERT_EQ(four.centers.size(), 4);
  EXPECT_NEAR(four.centers[0][0], 0, 1);
}

TEST(Modes, AGivenCountDropsAShadeBeforeASmallClass) {
  const std::vector<double> levels{0, 0, 0, 12, 12, 100, 100, 200, 200, 300, 300, 400};
  const Scene scene{96, 96, 1, [&](int, int x) { return levels[x / 8]; }, 1};
  const std::vector<double> thresholds = scene.classes(5).thresholds;
  ASSERT_EQ(thresholds.size(), 4);
  for (int j = 0; j < 4; ++j) EXPECT_NEAR(thresholds[j], 50 + 100 * j, 10);
}

RC_GTEST_PROP(Modes, AnyImageGetsTheCountAskedForAndNoEmptyClass, ()) {
  const auto levels = *rc::gen::container<std::vector<double>>(
      6, rc::gen::element(0.0, 1.0, 2.0, 9.0, 50.0, -3.0, 1e30, -1e300));
  const int side = *rc::gen::inRange(1, 12);
  const bool whole = *rc::gen::arbitrary<bool>();
  Scene scene{*rc::gen::inRange(1, 30),
              *rc::gen::inRange(1, 30),
              *rc::gen::element(1, 2, 5),
              [&](int y, int x) { return levels[(y / side * 2 + x / side) % levels.size()]; },
              *rc::gen::element(0.0, 0.3, 4.0),
              [&](double value) { return whole ? std::round(value) : value; }};
  scene.thinning = *rc::gen::element(0, 0, 6);
  for (const std::vector<double>& center : scene.classes().centers) {
    RC_ASSERT(std::ranges::all_of(center, [](double value) { return std::isfinite(value); }));
  }
  const std::size_t k = *rc::gen::inRange(1, 9);
  const Clustering classes = scene.classes(k);
  RC_ASSERT(classes.centers.size() == std::min(k, scene.points.size()));
  RC_ASSERT(std::ranges::is_sorted(classes.thresholds));
  for (std::size_t j = 0; j < classes.thresholds.size(); ++j) {
    RC_ASSERT(classes.centers[j][0] <= classes.thresholds[j] &&
              classes.thresholds[j] < classes.centers[j + 1][0]);
  }
}

}  // namespace
}  // namespace isopleth
