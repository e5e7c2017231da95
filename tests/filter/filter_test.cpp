#include <gtest/gtest.h>

#include <cmath>

#include "filter/pointwise.hpp"
#include "filter/window.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth {
namespace {

using namespace test;

void expect_filter(const SourcePtr& filter, const Image& input,
                   const std::vector<double>& expected) {
  on_each_target([&] {
    for (const Execution& schedule : schedules) {
      const Image image = render(*filter, schedule);
      const std::vector<double> values = values_of(image);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const std::size_t pixel = i / image.channels();
        ASSERT_EQ(counts_in(image, pixel), counts_in(input, pixel));
        ASSERT_TRUE(!counts_in(input, pixel) || values[i] == expected[i])
            << i << ": " << values[i] << " for " << expected[i];
      }
    }
  });
}

// `reduce` of the valid values in each pixel's window, padded with zeros or the nearest pixel.
template <class Reduce>
std::vector<double> plain_windows(const Image& image, int side, bool zeros, Reduce reduce) {
  const Shape& shape = image.shape();
  const std::vector<double> values = values_of(image);
  std::vector<double> result;
  for (std::int64_t i = 0; i < shape.pixels(); ++i) {
    const std::int64_t slice = i - i % (shape.height * shape.width);
    std::vector<double> window;
    for (int step = 0; step < side * side; ++step) {
      const std::int64_t y = i / shape.width % shape.height + step / side - (side - 1) / 2;
      const std::int64_t x = i % shape.width + step % side - (side - 1) / 2;
      const std::int64_t inner_y = std::clamp<std::int64_t>(y, 0, shape.height - 1);
      const std::int64_t inner_x = std::clamp<std::int64_t>(x, 0, shape.width - 1);
      const std::int64_t place = slice + inner_y * shape.width + inner_x;
      if (zeros && (y != inner_y || x != inner_x)) {
        window.push_back(0);
      } else if (counts_in(image, place)) {
        window.push_back(values[place]);
      }
    }
    result.push_back(counts_in(image, i) ? reduce(window) : 0);
  }
  return result;
}

TEST(BoxFilter, EqualsThePlainMean) {
  const auto mean = [](const std::vector<double>& window) {
    double sum = 0;
    for (const double value : window) sum += value;
    return std::floor(sum / static_cast<double>(window.size()) + 0.5);
  };
  for (const Shape shape :
       {Shape{.depth = 2, .height = 13, .width = 70}, Shape{.height = 2, .width = 1}}) {
    for (const int side : {2, 3, 4, 7, 10, 21, 26}) {
      for (const bool masked : {false, true}) {
        Image image = noise_image(PixelType::uint8, shape, 1, 0, 256, side);
        if (masked) image = with_holes(image);
        expect_filter(box_filter(source_of(image), side), image,
                      plain_windows(image, side, true, mean));
      }
    }
  }
}

TEST(MedianOfLabels, EqualsThePlainMedian) {
  const auto median = [](std::vector<double>& window) {
    std::ranges::sort(window);
    return window[(window.size() - 1) / 2];
  };
  for (const PixelType type : {PixelType::uint8, PixelType::uint16}) {
    for (const int side : {3, 5, 9}) {
      for (const bool masked : {false, true}) {
        const double lowest = type == PixelType::uint8 ? 1 : 254;
        Image labels =
            noise_image(type, {.depth = 2, .height = 7, .width = 75}, 1, lowest, lowest + 5);
        if (masked) labels = with_holes(labels);
        const std::size_t size = size_of(type);
        for (std::size_t i = 0; i < labels.bytes().size(); ++i) {
          if (!counts_in(labels, i / size)) labels.bytes()[i] = std::byte{0};
        }
        expect_filter(median_of_labels(source_of(labels), side), labels,
                      plain_windows(labels, side, false, median));
      }
    }
  }
}

TEST(Gray, IsLumaRoundedHalfUpInEveryIntegerType) {
  for (const PixelType type : number_types) {
    const Image image =
        noise_image(type, {.height = 20, .width = 99}, 3, 0, type == PixelType::int8 ? 128 : 256);
    const Image whole =
        make_image(type, image.shape(), 3,
                   [values = values_of(image)](std::size_t i) { return std::floor(values[i]); });
    const std::vector<double> rgb = values_of(whole);
    std::vector<double> luma;
    for (std::size_t i = 0; i < rgb.size(); i += 3) {
      luma.push_back(
          std::floor((298936 * rgb[i] + 587043 * rgb[i + 1] + 114021 * rgb[i + 2] + 500000) / 1e6));
    }
    expect_filter(to_gray(source_of(whole), true), whole, luma);
  }
}

TEST(Gray, IsTheMeanOfOtherChannelCounts) {
  const Image image = row_image<float>({1, 2, 3, 5, 0, 0, 0, 1}, 4);
  expect_filter(to_gray(source_of(image), false), image, {2.75, 0.25});
  expect_filter(pick_channels(source_of(image), {3, 0}), image, {5, 1, 1, 0});
}

TEST(Tone, LevelsAndPiecesEqualPlainFormulas) {
  const Image image = noise_image(PixelType::float64, {.height = 30, .width = 77}, 1, -200, 900);
  std::vector<double> levels;
  std::vector<double> pieces;
  for (const double value : values_of(image)) {
    levels.push_back(std::clamp(std::floor((value + 100) / 3 + 0.5), 0.0, 255.0));
    pieces.push_back(value < 100 ? value * 0.25 : 25 + (value - 100) * 2);
  }
  expect_filter(to_levels(source_of(image), -100, 3), image, levels);
  expect_filter(map_pieces(source_of(image), {0, 100, 200}, {0, 25, 225}), image, pieces);
}

TEST(Lab, GivesThePublishedColorsAndComesBack) {
  const Image image = row_image<std::uint8_t>(
      {255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255, 0, 0, 0, 5, 5, 5}, 3);
  const std::vector published{53.24, 80.09, 67.20, 87.74, -86.18, 83.18, 32.30, 79.19, -107.86,
                              100.0, 0.0,   0.0,   0.0,   0.0,    0.0,   1.37,  0.0,   0.0};
  const std::vector<double> lab = values_of(render(*to_lab(source_of(image), 255), {}));
  for (std::size_t i = 0; i < lab.size(); ++i) EXPECT_NEAR(lab[i], published[i], 0.011);

  const Image colors = noise_image(PixelType::uint16, {.height = 9, .width = 111}, 3, 0, 65536);
  const SourcePtr filter = to_lab(source_of(colors), 65535);
  const std::vector<double> there = values_of(render(*filter, {}));
  expect_filter(filter, colors, there);
  const std::vector<double> rgb = values_of(colors);
  for (std::size_t i = 0; i < rgb.size(); ++i) {
    const double* pixel = &there[i - i % 3];
    EXPECT_NEAR(lab_to_rgb({pixel[0], pixel[1], pixel[2]}, 65535)[i % 3], rgb[i], 1);
  }
}

}  // namespace
}  // namespace isopleth
