#include <gtest/gtest.h>

#include <cmath>

#include "grid/distance.hpp"
#include "grid/separable.hpp"
#include "grid/surface.hpp"
#include "support/grids.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth::test {
namespace {

void expect_near_grid(const Grid<float>& found, const Grid<float>& expected, double tolerance) {
  ASSERT_EQ(found.shape(), expected.shape());
  for (std::size_t i = 0; i < found.size(); ++i) ASSERT_NEAR(found[i], expected[i], tolerance) << i;
}

// The weight of each pixel of a mirrored line in the blur at `center`.
std::vector<double> mirrored_gaussian(std::int64_t center, std::int64_t length, double sigma) {
  std::vector<double> weights(length);
  for (std::int64_t offset = -200; offset <= 200; ++offset) {
    const std::int64_t folded = (center + offset + 400 * length) % (2 * length);
    weights[std::min(folded, 2 * length - 1 - folded)] +=
        std::exp(-0.5 * std::pow(static_cast<double>(offset) / sigma, 2)) /
        (sigma * std::sqrt(2 * std::numbers::pi));
  }
  return weights;
}

Grid<float> plain_gaussian(const Grid<float>& grid, const PerAxis& sigma) {
  const std::vector<Place> places = places_of(grid.shape());
  return make_grid<float>(grid.shape(), [&](Place center) {
    const auto z = mirrored_gaussian(center.z, grid.depth(), sigma[0]);
    const auto y = mirrored_gaussian(center.y, grid.height(), sigma[1]);
    const auto x = mirrored_gaussian(center.x, grid.width(), sigma[2]);
    double sum = 0;
    for (const Place& p : places) sum += z[p.z] * y[p.y] * x[p.x] * grid.at(p.z, p.y, p.x);
    return sum;
  });
}

TEST(Planes, HoldEachChannelWithZeroWhereLeftOut) {
  const Image image = with_holes(
      noise_image(PixelType::int16, {.depth = 2, .height = 20, .width = 31}, 2, -99, 99));
  const std::vector<double> values = values_of(image);
  for (const Execution& execution : schedules) {
    const Planes planes = read_planes(image.view(), execution);
    for (std::size_t i = 0; i < planes.valid.size(); ++i) {
      ASSERT_EQ(planes.valid[i], counts_in(image, i));
      ASSERT_EQ(planes.channels[1][i], counts_in(image, i) ? values[2 * i + 1] : 0);
    }
    EXPECT_EQ(planes.valid.shape(), image.shape());
  }
}

TEST(Blur, MatchesTheDefinitionWithTheSameBitsOnEachTarget) {
  const PerAxis sigma{0.9, 2.5, 1.4};
  for (const Shape& shape : odd_shapes) {
    const auto grid = random_grid<float>(shape, 100);
    const Grid<float> blurred = gaussian_blur(grid, sigma);
    expect_near_grid(blurred, plain_gaussian(grid, sigma), 0.05);
    on_each_target([&] { EXPECT_EQ(items_of(gaussian_blur(grid, sigma)), items_of(blurred)); });
  }
}

TEST(Blur, ALargeSigmaIsCloseToTheDefinition) {
  const auto step = make_grid<float>({.height = 3, .width = 200}, [](Place p) { return p.x > 83; });
  expect_near_grid(gaussian_blur(step, 17), plain_gaussian(step, {17, 17, 17}), 0.01);
}

TEST(Blur, WithinAMaskIgnoresTheRest) {
  const auto mask = random_grid<std::uint8_t>({.height = 20, .width = 20}, 2);
  const auto grid =
      make_grid<float>(mask.shape(), [&](Place p) { return mask.at(0, p.y, p.x) ? 7 : NAN; });
  expect_near_grid(gaussian_blur_within(grid, mask, {2, 2, 2}), Grid<float>(mask.shape(), 7), 1e-4);
}

TEST(Resample, AveragesAreasAndInterpolates) {
  expect_near_grid(resample(row_grid<float>({3, 6, 9}), {.height = 1, .width = 2}),
                   row_grid<float>({4, 8}), 1e-5);
  expect_near_grid(resample(row_grid<float>({0, 4}), {.height = 1, .width = 4}),
                   row_grid<float>({0, 1, 3, 4}), 1e-5);
  EXPECT_EQ(items_of(resample_nearest(row_grid<int>({1, 2}), {.height = 1, .width = 4})),
            (std::vector{1, 1, 2, 2}));
}

TEST(Resample, ReducingKeepsTheMean) {
  const auto grid = random_grid<float>({.depth = 7, .height = 23, .width = 50}, 100);
  const Grid<float> reduced = resample(grid, {.depth = 3, .height = 17, .width = 11});
  EXPECT_NEAR(std::accumulate(reduced.begin(), reduced.end(), 0.0) / (3 * 17 * 11),
              std::accumulate(grid.begin(), grid.end(), 0.0) / (7 * 23 * 50), 1e-3);
}

TEST(SlidingExtremes, MatchBruteForce) {
  for (const Shape& shape : odd_shapes) {
    const auto grid = random_grid<float>(shape, 1000);
    const std::vector<Place> places = places_of(shape);
    for (const Reach& reach : {Reach{1, 2, 5}, Reach{9, 4, 0}}) {
      Grid<float> lowest(shape, 1000);
      Grid<float> highest(shape, 0);
      for (std::size_t i = 0; i < places.size(); ++i) {
        for (const auto& [z, y, x] : places) {
          if (std::abs(x - places[i].x) > reach[2] || std::abs(y - places[i].y) > reach[1] ||
              std::abs(z - places[i].z) > reach[0])
            continue;
          lowest[i] = std::min(lowest[i], grid.at(z, y, x));
          highest[i] = std::max(highest[i], grid.at(z, y, x));
        }
      }
      on_each_target([&] {
        EXPECT_EQ(items_of(sliding_minimum(grid, reach)), items_of(lowest));
        EXPECT_EQ(items_of(sliding_maximum(grid, reach)), items_of(highest));
      });
    }
  }
}

TEST(Distance, MatchesBruteForce) {
  const PerAxis spacing{2.5, 0.7, 1.1};
  for (const Shape& shape : odd_shapes) {
    for (const unsigned one_in : {2, 20}) {
      Mask mask = random_grid<std::uint8_t>(shape, one_in);
      mask[0] = 0;
      std::vector<Place> outside = places_of(shape);
      std::erase_if(outside, [&](Place p) { return mask.at(p.z, p.y, p.x) != 0; });
      const auto expected = make_grid<float>(shape, [&](Place a) {
        double least = INFINITY;
        for (const Place& b : outside) {
          least = std::min(least, std::hypot(spacing[0] * static_cast<double>(a.z - b.z),
                                             spacing[1] * static_cast<double>(a.y - b.y),
                                             spacing[2] * static_cast<double>(a.x - b.x)));
        }
        return least;
      });
      expect_near_grid(distance_transform(mask, spacing), expected, 1e-4);
    }
  }
  EXPECT_EQ(distance_transform(Mask({.height = 2, .width = 3}, 1))[4], INFINITY);
}

TEST(Surface, RecoversAPolynomialFromWeightedPixels) {
  for (const Shape& shape : odd_shapes) {
    const auto truth = make_grid<float>(shape, [](Place p) {
      return 5 + static_cast<double>(3 * p.x - p.y * p.x + 7 * p.z * p.z * p.y) / 100;
    });
    auto weights = random_grid<float>(shape, 3);
    weights[0] = 1;
    Grid<float> values = truth.clone();
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = weights[i] > 0 ? values[i] : NAN;
    expect_near_grid(evaluate_surface(fit_surface(values, weights, 3), shape), truth, 1e-3);
  }
}

TEST(Surface, StaysFiniteOnTooFewPixels) {
  const Shape shape{.height = 9, .width = 9};
  Grid<float> weights(shape, 0);
  const Grid<float> values(shape, 4);
  EXPECT_EQ(evaluate_surface(fit_surface(values, weights, 2), shape)[0], 0);
  weights[11] = 1;
  expect_near_grid(evaluate_surface(fit_surface(values, weights, 2), shape), values, 1e-2);
}

}  // namespace
}  // namespace isopleth::test
