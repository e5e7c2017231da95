#include "image/steady_sum.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "support/targets.hpp"

namespace isopleth {
namespace {

TEST(SteadySum, IsAccurateAndTheSameInAnyOrderAndGrouping) {
  std::mt19937 random(3);
  for (int round = 0; round < 40; ++round) {
    std::vector<double> terms(500);
    const int lowest = static_cast<int>(random() % 1600) - 900;
    for (double& term : terms)
      term = std::ldexp(static_cast<double>(random()),
                        lowest + static_cast<int>(random() % (1 + 4 * round)));
    SteadySum whole;
    whole.add(terms);
    EXPECT_NEAR(whole.value() / std::accumulate(terms.begin(), terms.end(), 0.0), 1, 1e-10);

    test::on_each_target([&] {
      std::ranges::shuffle(terms, random);
      if (round % 2 == 0) std::ranges::sort(terms);
      SteadySum parts[2];
      for (std::size_t first = 0; first < terms.size(); first += 20)
        parts[random() % 2].add({&terms[first], 20});
      parts[0].add(parts[1]);
      EXPECT_EQ(parts[0].value(), whole.value());
    });
  }
}

TEST(SteadySum, KeepsSignsZeroAndInfinity) {
  SteadySum sum;
  EXPECT_EQ(sum.value(), 0);
  sum.add(std::vector{1.5, -4.0, 0.25});
  EXPECT_EQ(sum.value(), -2.25);
  sum.add(std::vector{HUGE_VAL});
  EXPECT_EQ(sum.value(), HUGE_VAL);
}

}  // namespace
}  // namespace isopleth
