#include "summary/neighborhood.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace isopleth {
namespace {

template <class T>
PixelSample neighborhoods_of(const std::vector<T>& pixels, PixelType type, int side, int channels,
                             const std::uint8_t* valid = nullptr) {
  const Box box{.height = side, .width = side};
  PixelSample sample = empty_neighborhoods(channels);
  add_neighborhoods(sample, box, {box, type, channels, pixels.data(), valid}, box.shape());
  return sample;
}

TEST(Neighborhood, DescribesAPlane) {
  std::vector<std::uint8_t> pixels(25);
  for (int i = 0; i < 25; ++i) pixels[i] = 200 - 3 * (i % 5);
  const PixelSample sample = neighborhoods_of(pixels, PixelType::uint8, 5, 1);
  const Neighborhood middle(sample[8]);
  EXPECT_DOUBLE_EQ(middle.value()[0], 191);
  EXPECT_DOUBLE_EQ(middle.mean()[0], 191);
  EXPECT_DOUBLE_EQ(middle.partner()[0], 197);
  EXPECT_DOUBLE_EQ(middle.corner_mean()[0], 192.5);
  EXPECT_DOUBLE_EQ(middle.variance(), 6 * 9 / 8.0);
  EXPECT_DOUBLE_EQ(middle.corner_variance(), 3);
  EXPECT_TRUE(std::isinf(Neighborhood(sample[2]).variance()));
}

TEST(Neighborhood, LeftOutNeighborsDoNotCount) {
  std::vector<float> pixels(25, 7);
  std::vector<std::uint8_t> valid(25, 1);
  for (const int index : {14, 18}) {
    pixels[index] = NAN;
    valid[index] = 0;
  }
  const PixelSample sample = neighborhoods_of(pixels, PixelType::float32, 5, 1, valid.data());
  ASSERT_EQ(sample.size(), 23);
  const Neighborhood middle(sample[12]);
  EXPECT_EQ(middle.mean()[0], 7);
  EXPECT_TRUE(std::isinf(middle.variance()));
  EXPECT_EQ(middle.far_variance(), 0);
}

TEST(Neighborhood, TheSampleKeepsEveryBitWhenTheImageIsTurned) {
  const Shape shape{.depth = 3, .height = 31, .width = 50};
  std::mt19937 random(1);
  std::vector<double> pixels(shape.pixels() * 2);
  for (double& value : pixels) value = std::normal_distribution<double>()(random);
  const auto rows_of = [&](int turn) {
    const bool swapped = (turn & 8) != 0;
    const Box box{.depth = 3, .height = swapped ? 50 : 31, .width = swapped ? 31 : 50};
    std::vector<double> turned(pixels.size());
    for (int i = 0; i < shape.pixels(); ++i) {
      const int z = turn & 1 ? 2 - i / 1550 : i / 1550;
      const int y = turn & 2 ? 30 - i / 50 % 31 : i / 50 % 31;
      const int x = turn & 4 ? 49 - i % 50 : i % 50;
      std::copy_n(&pixels[2 * i], 2,
                  &turned[2 * (swapped ? box.index(z, x, y) : box.index(z, y, x))]);
    }
    PixelSample sample = empty_neighborhoods(2);
    sample.level = 2;
    add_neighborhoods(sample, box, {box, PixelType::float64, 2, turned.data()}, box.shape());
    const RankedSample ranked(sample);
    std::vector<double> rows;
    for (std::size_t i = 0; i < ranked.size(); ++i)
      rows.insert(rows.end(), ranked[i].begin(), ranked[i].end());
    return rows;
  };
  const std::vector<double> expected = rows_of(0);
  EXPECT_GT(expected.size(), 10'000);
  for (int turn = 1; turn < 16; ++turn) EXPECT_EQ(rows_of(turn), expected) << turn;
}

TEST(Neighborhood, EveryMeasureExpectsTheVarianceOfWhiteNoise) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal(1e9, 2);
  std::vector<double> pixels(100 * 100 * 3);
  for (double& value : pixels) value = normal(random);
  const PixelSample sample = neighborhoods_of(pixels, PixelType::float64, 100, 3);
  for (const auto measure : {&Neighborhood::variance, &Neighborhood::slope,
                             &Neighborhood::corner_variance, &Neighborhood::far_variance}) {
    double sum = 0;
    double count = 0;
    for (std::size_t i = 0; i < sample.size(); ++i) {
      const double value = (Neighborhood(sample[i]).*measure)();
      if (std::isinf(value)) continue;
      sum += value;
      count += 1;
    }
    EXPECT_NEAR(sum / count, 4, 0.15);
  }
}

}  // namespace
}  // namespace isopleth
