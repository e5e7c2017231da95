#include <gtest/gtest.h>

#include <cmath>

#include "isopleth/error.hpp"
#include "isopleth/segment.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth {
namespace {

using namespace test;

struct PlainResult {
  std::vector<double> labels;
  std::vector<std::int64_t> counts;
  double sse = 0;
};

PlainResult label_plainly(const Image& image, const Model::Classes& classes) {
  const std::vector<double> values = values_of(image);
  const int channels = image.channels();
  PlainResult result{.counts = std::vector<std::int64_t>(classes.centers.size())};
  for (std::int64_t i = 0; i < image.shape().pixels(); ++i) {
    result.labels.push_back(0);
    if (!counts_in(image, i)) continue;
    const auto distance = [&](std::size_t j) {
      double sum = 0;
      for (int c = 0; c < channels; ++c)
        sum += std::pow(values[i * channels + c] - classes.centers[j][c], 2);
      return sum;
    };
    const auto score = [&](std::size_t j) {
      return distance(j) + (classes.penalties.empty() ? 0 : classes.penalties[j]);
    };
    std::size_t best = 0;
    for (std::size_t j = 1; j < classes.centers.size(); ++j) {
      if (channels == 1 ? values[i] > classes.thresholds[j - 1] : score(j) < score(best)) best = j;
    }
    result.labels.back() = static_cast<double>(best + 1);
    ++result.counts[best];
    result.sse += distance(best);
  }
  return result;
}

void expect_plain_labels(const Image& image, const Model::Classes& classes) {
  const Model model{.preparation = {.input_channels = image.channels()}, .classes = classes};
  const PlainResult plain = label_plainly(image, classes);
  const double sse = predict(model, image.view()).sse;
  EXPECT_NEAR(
      sse, plain.sse,
      (image.channels() == 1 && image.type() != PixelType::float32 ? 1e-11 : 1e-6) * plain.sse);
  on_each_target([&] {
    for (const Execution& schedule : schedules) {
      const Segmentation result = predict(model, image.view(), {.execution = schedule});
      ASSERT_EQ(values_of(result.labels), plain.labels);
      ASSERT_EQ(result.counts, plain.counts);
      ASSERT_EQ(result.sse, sse);
    }
  });
}

TEST(Labeling, ThresholdsEqualPlainComparisons) {
  for (const PixelType type : number_types) {
    const double low = name_of(type)[0] == 'u' ? 0 : -128;
    const Image image = noise_image(type, {.height = 9, .width = 143}, 1, low, low + 256);
    for (const int k : {1, 2, 5, 40, 255, 300}) {
      SCOPED_TRACE(testing::Message() << name_of(type) << ", k " << k);
      // Some lie on values, and some beyond the type's range.
      Model::Classes classes;
      for (int j = 0; j < k; ++j) {
        classes.centers.push_back({low - 20 + 300.0 * (j + 0.5) / k});
        if (j > 0) classes.thresholds.push_back(low - 20 + 300.0 * j / k);
      }
      expect_plain_labels(k == 5 ? with_holes(image) : image, classes);
    }
  }
}

TEST(Labeling, NearestCentersEqualAPlainSearchEvenInTies) {
  for (const PixelType type : {PixelType::uint8, PixelType::int16, PixelType::float32,
                               PixelType::int64, PixelType::float64}) {
    for (const int channels : {2, 3, 4, 9}) {
      for (const int k : {1, 6, channels == 3 ? 260 : 12}) {
        SCOPED_TRACE(testing::Message() << name_of(type) << " x " << channels << ", k " << k);
        const double offset = size_of(type) == 8 ? 1e12 : 0;
        const Image image =
            noise_image(type, {.height = 5, .width = 233}, channels, offset, offset + 12);
        std::mt19937 random(k);
        Model::Classes classes{Centers(k, std::vector<double>(channels))};
        for (auto& center : classes.centers) {
          for (double& value : center) value = offset + static_cast<double>(random() % 36) / 3;
          if (k == 6) classes.penalties.push_back(static_cast<double>(random() % 9) - 3);
        }
        expect_plain_labels(k == 6 ? with_holes(image) : image, classes);
      }
    }
  }
}

TEST(Labeling, NearestCentersHoldAtExtremeScales) {
  for (const double scale : {1e-300, 1e-30, 1e30, 1e300}) {
    const Image image =
        row_image<double>({0, 0, scale, 0, 9 * scale, 8 * scale, 4 * scale, 4 * scale}, 2);
    const Model model{.preparation = {.input_channels = 2},
                      .classes = {{{0, 0}, {5 * scale, 5 * scale}, {9 * scale, 9 * scale}}}};
    EXPECT_EQ(values_of(predict(model, image.view()).labels), (std::vector<double>{1, 1, 3, 2}))
        << scale;
  }
}

TEST(Labeling, RefusesAModelThatDoesNotFit) {
  const Image image = row_image<std::uint8_t>({1, 2, 3, 4}, 2);
  const Model gray{.classes = {{{0}, {9}}, {4}}};
  EXPECT_THROW(predict(gray, image.view()), Error);
  EXPECT_THROW(predict({.classes = {{{0}, {9}}}}, row_image<float>({1}).view()), Error);
  EXPECT_THROW(predict({}, row_image<float>({1}).view()), Error);
  EXPECT_THROW(predict(gray, row_image<float>({1}).view(), {.k = 3}), OptionError);
}

}  // namespace
}  // namespace isopleth
