#include <gtest/gtest.h>

#include <cmath>

#include "isopleth/error.hpp"
#include "isopleth/segment.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth {
namespace {

using namespace test;

TEST(Mixture, LabelsAndMembershipsFollowTheDensities) {
  const Image image = noise_image(PixelType::float32, {.height = 9, .width = 143}, 2, 0, 100);
  const Mixture mixture{{50, 40},
                        {{0.1, 0}, {0.05, 0.1}},
                        {0.7, 0.2, 0.1},
                        {{0, 0}, {2, -1}, {-3, 2}},
                        {{9, 8, 8, 9}, {1, 0, 0, 2}, {2, -1, -1, 1}}};
  const Model model{.preparation = {.input_channels = 2},
                    .classes = {.centers = Centers(3, {0, 0}), .mixture = mixture}};
  const Segmentation result = predict(model, image.view(), {.memberships = true});
  const std::vector<double> values = values_of(image);
  const std::vector<double> labels = values_of(result.labels);
  const std::vector<double> shares = values_of(result.memberships);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] == 0) continue;
    std::vector<double> density;
    for (std::size_t j = 0; j < 3; ++j) {
      const std::vector<double>& c = mixture.covariances[j];
      const double x = 0.1 * (values[2 * i] - 50) - mixture.means[j][0];
      const double y =
          0.05 * (values[2 * i] - 50) + 0.1 * (values[2 * i + 1] - 40) - mixture.means[j][1];
      const double determinant = c[0] * c[3] - c[1] * c[2];
      density.push_back(
          mixture.weights[j] / std::sqrt(determinant) *
          std::exp(-(c[3] * x * x - 2 * c[1] * x * y + c[0] * y * y) / determinant / 2));
    }
    ASSERT_EQ(labels[i], std::ranges::max_element(density) - density.begin() + 1);
    ASSERT_NEAR(shares[3 * i], density[0] / (density[0] + density[1] + density[2]), 1e-6);
  }
}

TEST(Mixture, GivesTheSameBytesOnEachTargetAndSchedule) {
  for (const int channels : {1, 3, 5, 40}) {
    const Image image =
        noise_image(PixelType::uint16, {.height = 9, .width = 143}, channels, 0, 999);
    SegmentOptions options{.k = 3, .method = "gmm", .memberships = true};
    const Segmentation expected = segment(image.view(), options);
    EXPECT_EQ(expected.model.k(), 3);
    on_each_target([&] {
      for (const Execution& schedule : schedules) {
        options.execution = schedule;
        const Segmentation result = segment(image.view(), options);
        ASSERT_EQ(result.model, expected.model);
        ASSERT_EQ(values_of(result.labels), values_of(expected.labels));
        ASSERT_EQ(values_of(result.memberships), values_of(expected.memberships));
        ASSERT_EQ(result.sse, expected.sse);
      }
    });
  }
}

TEST(Mixture, ColorsScreenedInFloatsGetTheLabelsOfDoubles) {
  const Image bytes = noise_image(PixelType::uint8, {.height = 300, .width = 1001}, 3, 0, 256);
  const std::vector<double> values = values_of(bytes);
  ImageView doubles = ImageView::dense(values.data(), bytes.shape(), 3);
  doubles.mask = bytes.view().mask;
  Model model = segment(bytes.view(), {.k = 6, .method = "gmm"}).model;
  for (int round = 0; round < 2; ++round) {
    const Segmentation expected = predict(model, doubles);
    on_each_target([&] {
      const Segmentation result = predict(model, bytes.view());
      EXPECT_EQ(values_of(result.labels), values_of(expected.labels));
      EXPECT_NEAR(result.sse / expected.sse, 1, 1e-6);
    });
    // Two classes that floats cannot tell apart.
    Mixture& mixture = *model.classes.mixture;
    mixture.weights[1] = mixture.weights[0];
    mixture.covariances[1] = mixture.covariances[0];
    mixture.means[1] = mixture.means[0];
    mixture.means[1][0] += 1e-9;
  }
}

TEST(Mixture, AModelNeedsPositiveDefiniteCovariances) {
  Model model{
      .preparation = {.input_channels = 2},
      .classes = {.centers = {{0, 0}},
                  .mixture = Mixture{{0, 0}, {{1, 0}, {0, 1}}, {1}, {{0, 0}}, {{2, 1, 1, 2}}}}};
  EXPECT_NO_THROW(validate(model));
  model.classes.mixture->covariances[0] = {1, 2, 2, 1};
  EXPECT_THROW(validate(model), Error);
  model.classes.mixture->covariances[0] = {1};
  EXPECT_THROW(validate(model), Error);
}

}  // namespace
}  // namespace isopleth
