#include <gtest/gtest.h>

#include <cmath>

#include "segment/tissue/denoise.hpp"
#include "segment/tissue/field.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth::test {
namespace {

double plain_mean_of_alike(const Planes& values, const Planes& guide, const Likeness& likeness,
                           std::span<const Neighbor> stencil, std::size_t channel, std::int64_t i) {
  const Shape& shape = values.valid.shape();
  double total = own_pixel_weight;
  double sum = total * values.channels[channel][i];
  for (const Neighbor& to : stencil) {
    const std::int64_t z = i / shape.width / shape.height + to.z;
    const std::int64_t y = i / shape.width % shape.height + to.y;
    const std::int64_t x = i % shape.width + to.x;
    if (!lies_in(shape, z, y, x) || values.valid.at(z, y, x) == 0) continue;
    const auto room = [&](const Planes& planes, const std::vector<float>& scales) {
      double left = 1;
      for (std::size_t c = 0; c < scales.size(); ++c)
        left -= std::pow((planes.channels[c].at(z, y, x) - planes.channels[c][i]) * scales[c], 2);
      return std::max(0.0, left);
    };
    const double weight =
        to.weight * room(values, likeness.of_values) * std::pow(room(guide, likeness.of_guide), 2);
    total += weight;
    sum += weight * values.channels[channel].at(z, y, x);
  }
  return sum / total;
}

TEST(TissueKernels, AveragingMatchesItsDefinition) {
  const Shape shape{1, 4, 9, 37};
  const Planes values =
      read_planes(with_holes(noise_image(PixelType::uint8, shape, 2, 0, 99)).view());
  const Planes guide = read_planes(noise_image(PixelType::uint8, shape, 2, 0, 99, 2).view());
  const Likeness likeness{{0.01F, 0.02F}, {0.015F, 0.01F}};
  for (const std::int64_t lag : {1, 3}) {
    const std::vector<Neighbor> stencil = stencil_of(shape, {1.5, 1, 1}, lag);
    ASSERT_EQ(stencil.size(), 18);
    on_each_target([&] {
      const auto means = average_alike(values, guide.channels, likeness, stencil);
      for (std::int64_t i = 0; i < 2 * shape.pixels(); ++i) {
        if (values.valid[i / 2] == 0) continue;
        ASSERT_NEAR(means[i % 2][i / 2],
                    plain_mean_of_alike(values, guide, likeness, stencil, i % 2, i / 2), 1e-3);
      }
    });
  }
}

TEST(TissueKernels, RemovingAFieldMatchesItsDefinition) {
  const Image image = noise_image(PixelType::int16, {.height = 5, .width = 70}, 1, 0, 30);
  const Field field{{.x = 10, .height = 5, .width = 50},
                    {{{{{{0, 0, 1}, 0.5}}}, -0.3F, 1, -40, 7}}};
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

TEST(TissueKernels, GrainIsMeasuredInsidePaddingAndAfterEnlarging) {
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
    const Planes planes = read_planes(image.view());
    const Grain grain = measure_grain(planes, find_content(planes));
    EXPECT_EQ(grain.lag, zoom);
    EXPECT_NEAR(grain.sigmas[0], 5, 0.4);
  }
}

}  // namespace
}  // namespace isopleth::test
