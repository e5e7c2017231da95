#include "image/math.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

namespace isopleth {
namespace {

TEST(Math, AgreesWithTheCLibrary) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int i = 0; i < 20000; ++i) {
    const double x = uniform(random);
    const double y = uniform(random);
    const double wide = std::exp(700 * x);
    ASSERT_NEAR(math::exp(700 * x) / wide, 1, 1e-15);
    ASSERT_NEAR(math::log(wide) / std::log(wide), 1, 1e-15);
    ASSERT_NEAR(math::log(1 + x / 2) / std::log(1 + x / 2), 1, 1e-15);
    ASSERT_NEAR(math::log(1 + x / 50) / std::log(1 + x / 50), 1, 1e-15);
    ASSERT_NEAR(math::log2(wide) / std::log2(wide), 1, 1e-15);
    ASSERT_NEAR(math::log10(wide) / std::log10(wide), 1, 1e-15);
    ASSERT_NEAR(math::hypot(x, y) / std::hypot(x, y), 1, 1e-15);
    ASSERT_NEAR(math::cbrt(y * wide) / std::cbrt(y * wide), 1, 1e-15);
    ASSERT_NEAR(math::pow(2 + x, 5 * y) / std::pow(2 + x, 5 * y), 1, 1e-14);
    ASSERT_NEAR(math::direction(x).cos, std::cos(2 * std::numbers::pi * x), 1e-15);
    ASSERT_NEAR(math::direction(x).sin, std::sin(2 * std::numbers::pi * x), 1e-15);
    ASSERT_NEAR(math::atan2(y, x), std::atan2(y, x), 2e-15);
  }
}

TEST(Math, KeepsTheEndsOfItsRanges) {
  EXPECT_EQ(math::exp(0), 1);
  EXPECT_EQ(math::exp(-INFINITY), 0);
  EXPECT_EQ(math::exp(709.9), INFINITY);
  EXPECT_EQ(math::exp(-745), std::exp(-745));
  EXPECT_EQ(math::log(1), 0);
  EXPECT_EQ(math::log2(0x1p-1070), -1070);
  EXPECT_EQ(math::log(INFINITY), INFINITY);
  EXPECT_EQ(math::log(0), -INFINITY);
  EXPECT_TRUE(std::isnan(math::log(-1)));
  EXPECT_EQ(math::pow(0, 2), 0);
  EXPECT_EQ(math::cbrt(-27), -3);
  EXPECT_EQ(math::direction(0.25).sin, 1);
}

}  // namespace
}  // namespace isopleth
