#include <gtest/gtest.h>

#include <cmath>

#include "estimate/background.hpp"
#include "estimate/float_planes.hpp"
#include "estimate/lattice.hpp"
#include "estimate/noise.hpp"
#include "estimate/statistics.hpp"
#include "support/grids.hpp"
#include "support/images.hpp"

namespace isopleth::test {
namespace {

TEST(Lattice, HasTheSamePixelsWhenFlippedOrTransposed) {
  const auto grid = random_grid<float>({.height = 151, .width = 220}, 100'000);
  const auto sorted_sample = [](const Grid<float>& values) {
    std::vector<float> sample = lattice_values(values, {}, 1000);
    std::ranges::sort(sample);
    return sample;
  };
  const auto flipped =
      make_grid<float>(grid.shape(), [&](Place p) { return grid.at(0, 150 - p.y, p.x); });
  const auto transposed = make_grid<float>({.height = 220, .width = 151},
                                           [&](Place p) { return grid.at(0, p.x, p.y); });
  EXPECT_NEAR(sorted_sample(grid).size(), 1000, 200);
  EXPECT_EQ(sorted_sample(flipped), sorted_sample(grid));
  EXPECT_EQ(sorted_sample(transposed), sorted_sample(grid));
  EXPECT_DOUBLE_EQ(estimate_noise(flipped), estimate_noise(grid));
  EXPECT_DOUBLE_EQ(estimate_noise(transposed), estimate_noise(grid));
}

TEST(Lattice, FindsAMaskOfOnePixel) {
  for (const std::size_t pixel : {0, 777, 50 * 101 + 50}) {
    Mask mask({.height = 101, .width = 101}, 0);
    mask[pixel] = 1;
    EXPECT_EQ(lattice_pixels(mask.shape(), mask, 16), std::vector{pixel});
  }
}

TEST(FloatPlanes, DependOnNeitherTypeNorOffsetNorScale) {
  const Shape shape{.height = 90, .width = 120};
  const auto levels = random_grid<std::uint8_t>(shape, 200);
  const auto planes_of = [&]<class T>(T offset, T step) {
    const auto grid =
        make_grid<T>(shape, [&](Place p) { return offset + step * levels.at(0, p.y, p.x); });
    return items_of(FloatPlanes(source_of(grid.image()), {}, {}).read_frame(0, {}).channels[0]);
  };
  const std::vector<float> plain = planes_of(std::uint8_t{0}, std::uint8_t{1});
  EXPECT_FLOAT_EQ(plain[5], levels[5] / 199.0F);
  EXPECT_EQ(planes_of(1e7F, 1.0F), plain);
  EXPECT_EQ(planes_of(std::int64_t{1} << 62, std::int64_t{1}), plain);
  EXPECT_EQ(planes_of(std::int16_t{-1000}, std::int16_t{4}), plain);
  EXPECT_EQ(planes_of(0.0, 0x1p900), plain);
  EXPECT_EQ(planes_of(0.0, 0x1p-900), plain);
}

TEST(FloatPlanes, ReadABoxAsInTheWholeAndKnowTheWayBack) {
  const Image image = with_holes(noise_image(PixelType::float64, {2, 3, 20, 30}, 2, 500, 900));
  const FloatPlanes floats(source_of(image), {.shared = false}, {});
  const Planes whole = floats.read_frame(1, {});
  const Planes part = floats.read({1, 1, 4, 5, 2, 9, 11}, {.tile_pixels = 20});
  for (const Place& p : places_of(part.valid.shape())) {
    const float value = part.channels[1].at(p.z, p.y, p.x);
    ASSERT_EQ(value, whole.channels[1].at(p.z + 1, p.y + 4, p.x + 5));
    const std::size_t pixel = ((4 + p.z) * 20 + p.y + 4) * 30 + p.x + 5;
    ASSERT_EQ(part.valid.at(p.z, p.y, p.x) != 0, counts_in(image, pixel));
    if (!counts_in(image, pixel)) continue;
    ASSERT_NEAR((value - floats.zero(1)) * floats.unit(1), image.values<double>()[2 * pixel + 1],
                1e-3);
  }
}

TEST(Noise, IsFoundBesideEdgesAndSlopes) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 3);
  const auto grid = make_grid<float>({.height = 200, .width = 256}, [&](Place p) {
    const auto level = p.x + (p.x + p.y) / 90 * 100;
    return std::round(noise(random)) + static_cast<double>(level);
  });
  EXPECT_NEAR(estimate_noise(grid), 3, 0.15);
  EXPECT_EQ(estimate_noise(grid, Mask(grid.shape(), 0)), 0);
}

TEST(Padding, IsAroundAPictureButNotBetweenObjects) {
  const Shape shape{.height = 80, .width = 80};
  const auto in_diamond = [](Place p) { return std::abs(p.x - 40) + std::abs(p.y - 40) < 45; };
  const auto turned = make_grid<float>(shape, [&](Place p) { return in_diamond(p) ? 9 + p.x : 7; });
  Mask inside(shape, 1);
  leave_out_padding({&turned, 1}, inside);
  EXPECT_EQ(items_of(inside), items_of(make_grid<std::uint8_t>(shape, in_diamond)));

  const auto squares =
      make_grid<float>(shape, [](Place p) { return p.x % 20 > 9 && p.y % 20 > 9; });
  inside = Mask(shape, 1);
  leave_out_padding({&squares, 1}, inside);
  EXPECT_EQ(std::ranges::count(inside, 0), 0);
}

TEST(Background, PassesUnderTheObjects) {
  const Shape shape{.height = 150, .width = 200};
  const auto light = [](Place p) { return 100 + 0.2 * p.x - 0.001 * p.y * p.y; };
  const auto image = make_grid<float>(
      shape, [&](Place p) { return light(p) + (p.x % 30 < 9 && p.y % 30 < 9 ? 80 : 0); });
  const auto below = [](const Grid<float>& values, const Surface& last, const Mask&) {
    Mask mask(values.shape());
    std::ranges::transform(values, evaluate_surface(last, values.shape()), mask.begin(),
                           [](float value, float level) { return value < level + 30; });
    return mask;
  };
  const Grid<float> found =
      evaluate_surface(fit_background({&image, 1}, 0, Mask(shape, 1), below)[0], shape);
  for (const Place& p : places_of(shape)) ASSERT_NEAR(found.at(0, p.y, p.x), light(p), 0.5);
}

TEST(PrincipalAxes, AreThoseAlongWhichThePointsWereLaid) {
  for (const int channels : {2, 3, 300}) {
    Points points{.channels = channels, .weights = {1, 1, 3, 3}};
    for (const auto& [first, second] : {std::pair(6, 0), {-6, 0}, {0, 2}, {0, -2}}) {
      std::vector<double> point(channels, 1e6);
      point.front() += 0.6 * first + 0.8 * second;
      point.back() += 0.8 * first - 0.6 * second;
      points.values.insert(points.values.end(), point.begin(), point.end());
    }
    const PrincipalAxes found = principal_axes(points, 2);
    EXPECT_NEAR(found.along(0, points[0]), 6, 1e-6);
    EXPECT_NEAR(found.along(1, points[2]), 2, 1e-6);
    EXPECT_NEAR(found.shares[0], 0.75, 1e-6);
    EXPECT_NEAR(found.shares[1], 0.25, 1e-6);
  }
}

}  // namespace
}  // namespace isopleth::test
