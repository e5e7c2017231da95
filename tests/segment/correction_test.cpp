#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <set>

#include "filter/window.hpp"
#include "segment/study.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth::test {
namespace {

double plain_mean_of_alike(const FloatTile& tile, const Stencil& stencil, std::size_t channel,
                           std::int64_t i) {
  const Shape& shape = tile.shape;
  const float* values = tile.values + channel * shape.pixels();
  double total = own_pixel_weight;
  double sum = total * values[i];
  for (std::size_t n = 0; n < stencil.offsets.size(); ++n) {
    const std::int64_t z = i / shape.width / shape.height + stencil.offsets[n][0];
    const std::int64_t y = i / shape.width % shape.height + stencil.offsets[n][1];
    const std::int64_t x = i % shape.width + stencil.offsets[n][2];
    const std::int64_t other = (z * shape.height + y) * shape.width + x;
    if (!lies_in(shape, z, y, x) || tile.valid[other] == 0) continue;
    const auto room = [&](const float* planes, const std::vector<float>& scales) {
      double left = 1;
      for (std::size_t c = 0; c < scales.size(); ++c, planes += shape.pixels())
        left -= std::pow((planes[other] - planes[i]) * scales[c], 2);
      return std::max(0.0, left);
    };
    const double weight = stencil.weights[n] * room(tile.values, tile.value_scales) *
                          std::pow(room(tile.guide, tile.guide_scales), 2);
    total += weight;
    sum += weight * values[other];
  }
  return sum / total;
}

TEST(Correction, AveragingMatchesItsDefinition) {
  const Shape shape{1, 4, 9, 37};
  Image values = noise_image(PixelType::float32, shape, 2, 0, 99);
  Image guide = noise_image(PixelType::float32, shape, 2, 0, 99, 2);
  Image valid = noise_image(PixelType::uint8, shape, 1, 0, 4, 3);
  const FloatTile tile{shape,
                       2,
                       values.values<float>().data(),
                       valid.values<std::uint8_t>().data(),
                       guide.values<float>().data(),
                       {0.01F, 0.02F},
                       {0.015F, 0.01F}};
  for (const std::int64_t lag : {1, 3}) {
    const Stencil stencil(shape, {1.5, 1, 1}, lag);
    ASSERT_EQ(stencil.offsets.size(), 18);
    on_each_target([&] {
      std::vector<float> means(2 * shape.pixels());
      average_alike(tile, stencil, {.depth = 4, .height = 9, .width = 37}, means.data());
      for (std::int64_t i = 0; i < 2 * shape.pixels(); ++i) {
        if (tile.valid[i % shape.pixels()] == 0) continue;
        ASSERT_NEAR(means[i],
                    plain_mean_of_alike(tile, stencil, i / shape.pixels(), i % shape.pixels()),
                    1e-3);
      }
    });
  }
}

TEST(Correction, RemovingAFieldMatchesItsDefinition) {
  const Image image = noise_image(PixelType::int16, {.height = 5, .width = 70}, 1, 0, 30);
  const BiasField field{
      {.x = 10, .height = 5, .width = 50}, {{0, 0, 1}}, {{0, {0.5}, -0.3, 1, -40}}, {7}};
  const std::vector<double> values = values_of(image);
  on_each_target([&] {
    const std::vector<double> flattened =
        values_of(render(*remove_fields(source_of(image), {field}, PixelType::float64), {}));
    for (int i = 0; i < std::ssize(values); ++i) {
      const double x = (2 * std::clamp(i % 70 - 10, 0, 49) - 49) / 50.0;
      const double gain = std::exp(std::max(-0.3, 0.5 * x));
      ASSERT_NEAR(flattened[i], values[i] == 7 ? 7 : (values[i] + 40) / gain - 40, 0.01);
    }
  });
}

TEST(Correction, NoiseIsMeasuredInsidePaddingAndAfterEnlarging) {
  constexpr std::int64_t side = 120;
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> small(side * side);
  for (std::int64_t i = 40 * side; i < 80 * side; ++i)
    small[i] = (i % side < 60 ? 100 : 200) + 5 * normal(random);
  for (const std::int64_t zoom : {1, 3}) {
    const std::int64_t wide = side * zoom;
    const Image image = make_image(PixelType::float32, {1, 1, wide, wide}, 1, [&](std::int64_t i) {
      return small[i / wide / zoom * side + i % wide / zoom];
    });
    const Noise noise =
        measure_correction(LocalImage(image.view(), {}), {.smooth = true}, {}).noise[0];
    EXPECT_EQ(noise.lag, zoom);
    EXPECT_NEAR(noise.sigmas[0], 5, 0.4);
  }
}

TEST(Correction, LatticesAreBoundedAndSymmetric) {
  for (const Shape& shape :
       {Shape{1, 1, 301, 200}, {1, 40, 40, 57}, {1, 3, 90, 90}, {1, 1, 1, 9999}}) {
    const Image image = noise_image(PixelType::uint8, shape, 1, 0, 9);
    const LatticeSample sample =
        sample_lattice(*source_of(image), {.shape = shape}, {0, 1000, {{}}}, {.tile_pixels = 70});
    const std::set nodes(sample.nodes.begin(), sample.nodes.end());
    EXPECT_EQ(nodes.size(), sample.size());
    EXPECT_GT(nodes.size(), 600);
    EXPECT_LE(nodes.size(), 1500);
    for (const auto& [z, y, x] : nodes) {
      ASSERT_TRUE(nodes.contains({shape.depth - 1 - z, shape.height - 1 - y, x}));
      ASSERT_TRUE(nodes.contains({z, y, shape.width - 1 - x}));
      ASSERT_TRUE(shape.depth != shape.height || nodes.contains({y, z, x}));
    }
  }
}

TEST(Correction, MajoritiesMatchACount) {
  const Box all{.height = 12, .width = 23};
  Image image = noise_image(PixelType::uint8, all.shape(), 1, 0, 5);
  const std::span labels = image.values<std::uint8_t>();
  std::vector<std::uint8_t> found(labels.size());
  Scratch scratch;
  majority_labels({all, PixelType::uint8, 1, labels.data()}, all, 5, 3, found.data(), scratch);
  for (int i = 0; i < std::ssize(labels); ++i) {
    std::array<double, 7> votes{};
    for (int j = 0; j < std::ssize(labels); ++j)
      votes[labels[j]] += std::abs(i / 23 - j / 23) <= 2 && std::abs(i % 23 - j % 23) <= 2;
    votes[labels[i]] += 0.5;
    const auto best = std::max_element(votes.begin() + 1, votes.end());
    const bool wins =
        labels[i] != 0 && 3 * *best >= std::accumulate(votes.begin() + 1, votes.end(), 0.0);
    ASSERT_EQ(found[i], wins ? best - votes.begin() : labels[i]) << i;
  }
}

}  // namespace
}  // namespace isopleth::test
