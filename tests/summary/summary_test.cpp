#include "summary/summary.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "summary/color_cells.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth {
namespace {

using namespace test;

Points points_of(const Image& image, const SummaryPlan& plan = {},
                 const Execution& execution = {}) {
  Summary summary = summarize(*source_of(image), plan, execution);
  return take_points(summary);
}

bool same_points(const Points& a, const Points& b) {
  return a.values == b.values && a.weights == b.weights && a.members == b.members;
}

using PixelCounts = std::map<std::vector<double>, double>;

PixelCounts count_plainly(const Image& image) {
  PixelCounts counts;
  const std::vector<double> values = values_of(image);
  for (std::int64_t i = 0; i < image.shape().pixels(); ++i) {
    const double* pixel = &values[i * image.channels()];
    if (counts_in(image, i)) ++counts[{pixel, pixel + image.channels()}];
  }
  return counts;
}

PixelCounts counts_of(const Points& points) {
  PixelCounts counts;
  for (std::size_t i = 0; i < points.size(); ++i)
    counts[{points[i].begin(), points[i].end()}] += points.weights[i];
  return counts;
}

Points expect_steady(const Image& image, const SummaryPlan& plan = {}) {
  Points points = points_of(image, plan, {.threads = 1});
  for (const Execution& schedule : schedules)
    EXPECT_TRUE(same_points(points_of(image, plan, schedule), points));
  on_each_target([&] { EXPECT_TRUE(same_points(points_of(image, plan), points)); });
  return points;
}

void expect_same_sums(const Points& points, const Image& image) {
  const std::vector<double> values = values_of(image);
  long double sum = 0;
  long double magnitude = 0;
  for (const double value : values) {
    sum += value;
    magnitude += std::abs(value);
  }
  for (std::size_t i = 0; i < points.values.size(); ++i)
    sum -= points.values[i] * points.weights[i / points.channels];
  EXPECT_LE(std::abs(sum), 1e-14 * magnitude);
  EXPECT_EQ(std::accumulate(points.weights.begin(), points.weights.end(), 0.0),
            image.shape().pixels());
}

TEST(Summary, CountsFewValuesExactlyInEveryTypeAndChannelCount) {
  for (const PixelType type : number_types) {
    const bool is_signed = name_of(type)[0] != 'u';
    for (const int channels : {1, 2, 3, 4, 6}) {
      std::mt19937 random(channels);
      const Image image = with_holes(
          make_image(type, {.depth = 2, .height = 23, .width = 61}, channels, [&](std::size_t) {
            return static_cast<double>(random() % 3 * 41) - (is_signed ? 50.25 : 0);
          }));
      EXPECT_EQ(counts_of(expect_steady(image)), count_plainly(image)) << name_of(type) << channels;
    }
  }
}

TEST(Summary, CountsLargeByteImagesWithFlatParts) {
  std::mt19937 random(2);
  const Image image =
      make_image(PixelType::uint8, {.height = 1031, .width = 1021}, 1,
                 [&](std::size_t i) { return i / 999 % 3 == 0 ? 7 + i % 2 : random() % 256; });
  std::vector<double> counts(256);
  for (const std::uint8_t value : image.values<std::uint8_t>()) ++counts[value];
  EXPECT_EQ(expect_steady(image).weights, counts);
}

TEST(Summary, KeepsUpTo65536WideValuesApart) {
  for (const double step : {1.0, 1 / 65535.0, -0.125}) {
    const Image image =
        make_image(PixelType::float32, {.height = 512, .width = 512}, 1,
                   [&](std::size_t i) { return static_cast<double>(i * 12345 % 65536) * step; });
    const Points points = expect_steady(image);
    EXPECT_EQ(points.weights, std::vector<double>(65536, 4));
    EXPECT_TRUE(std::ranges::is_sorted(points.values));
  }
}

TEST(Summary, CountsScaledLevelsExactlyWhenOthersCrowdTheirCells) {
  for (const PixelType type : {PixelType::float32, PixelType::float64}) {
    std::mt19937 random(3);
    const Image image = make_image(type, {.height = 400, .width = 500}, 1, [&](std::size_t i) {
      const double level = static_cast<double>(random() % 600) - 300;
      return (level + (i > 150'000 && i % 9 == 0 ? 0.01 * (random() % 3) : 0)) / 255;
    });
    EXPECT_EQ(counts_of(expect_steady(image)), count_plainly(image));
  }
}

TEST(Summary, CountsOneWideValueMoreOftenThanATableCellHolds) {
  const Image image = make_image(PixelType::float32, {.height = 1500, .width = 1000}, 1,
                                 [](std::size_t i) { return i % 100 == 0 ? 8 : 7; });
  EXPECT_EQ(points_of(image, {}, {.threads = 1}).weights, (std::vector<double>{1485000, 15000}));
}

TEST(Summary, GridsManyValuesWhateverTheirOrder) {
  std::mt19937_64 random(4);
  const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  const std::vector<std::function<double(std::size_t)>> kinds{
      [&](std::size_t) { return uniform() - 0.5; },
      [&](std::size_t i) { return i == 77 ? 1e30 : 60000 + 999 * uniform(); },
      [&](std::size_t i) { return i < 700000 ? (i % 3 == 0 ? -0.0 : 0.0) : uniform(); },
      [&](std::size_t i) { return static_cast<double>(i) + uniform(); },
      [&](std::size_t i) { return (i % 2 == 0 ? 1e6 : 0) + uniform(); },
      [&](std::size_t i) { return std::floor(static_cast<double>(i) / 2 + 9 * uniform()); },
      [&](std::size_t) { return std::tan(3.14 * (uniform() - 0.5)); },
      [&](std::size_t) { return std::exp(-80 * uniform()); }};
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    for (const PixelType type : {PixelType::float32, PixelType::float64}) {
      SCOPED_TRACE(kind);
      Image image =
          make_image(type, {.height = kind == 2 ? 2000 : 400, .width = 400}, 1, kinds[kind]);
      const SummaryPlan plan{.capacity = 8192, .members = kind == 6};
      const Points points = expect_steady(image, plan);
      EXPECT_LE(points.size(), plan.capacity);
      EXPECT_GE(points.size(), plan.capacity / 2);
      EXPECT_TRUE(std::ranges::is_sorted(points.values));
      expect_same_sums(points, image);
      visit_type(type, [&]<class T>(T) { std::ranges::reverse(image.values<T>()); });
      EXPECT_TRUE(same_points(points_of(image, plan), points));
    }
  }
}

TEST(Summary, GridsManyColorsWithExactSumsAndRealMembers) {
  for (const auto& [type, channels, high] : {std::tuple(PixelType::uint8, 3, 256),
                                             {PixelType::uint8, 3, 36},
                                             {PixelType::uint8, 4, 256},
                                             {PixelType::uint16, 3, 4096},
                                             {PixelType::int16, 2, 30000}}) {
    Image image = noise_image(type, {.height = 400, .width = 400}, channels,
                              type == PixelType::int16 ? -high : 0, high);
    // More of one color than a counter's word can hold.
    std::fill_n(image.bytes().begin(), image.bytes().size() / 2, std::byte{3});
    const Points points = expect_steady(image);
    EXPECT_LE(points.size(), SummaryPlan{}.capacity);
    EXPECT_GE(points.size(), SummaryPlan{}.capacity / 2);
    expect_same_sums(points, image);

    const Points with_members = expect_steady(image, {.members = true});
    const PixelCounts pixels = count_plainly(image);
    for (auto member = with_members.members.begin(); member != with_members.members.end();
         member += channels) {
      ASSERT_TRUE(pixels.contains({member, member + channels}));
    }
  }
}

TEST(Summary, RgbTablesEqualTheGeneralMap) {
  for (const int high : {20, 50, 52, 100, 256}) {
    const Image image = noise_image(PixelType::uint8, {.height = 200, .width = 300}, 3, 0, high);
    for (const bool members : {false, true}) {
      ColorCounter general(
          {.is_rgb8 = true, .keeps_least = members, .capacity = SummaryPlan{}.capacity});
      Scratch scratch;
      general.add(tile_of(image.view(), scratch));
      EXPECT_TRUE(
          same_points(expect_steady(image, {.members = members}), to_points(general.finish())))
          << high;
    }
  }
}

TEST(Summary, SampleOfManyBandsKeepsTheExtremes) {
  Image image = noise_image(PixelType::uint16, {.height = 500, .width = 400}, 6, 1000, 2000);
  image.values<std::uint16_t>()[123456 * 6 + 4] = 60000;
  const Points points = expect_steady(with_holes(image, 1000));
  EXPECT_LT(points.size(), 70000);
  image.ensure_mask()[123456] = 1;
  EXPECT_EQ(std::ranges::max(points_of(image).values), 60000);
}

TEST(PixelSample, IsRankedByRankAndThenByRow) {
  std::mt19937 random(2);
  for (const int level : {0, 5, 31}) {
    PixelSample sample{.row_size = 1, .level = level};
    std::vector<std::pair<std::uint32_t, double>> expected;
    for (int i = 0; i < 3000; ++i) {
      sample.ranks.push_back(i % 3 == 0 ? 1 : random() >> level);
      sample.rows.push_back(random());
      expected.emplace_back(sample.ranks.back(), sample.rows.back());
    }
    std::ranges::sort(expected);
    const RankedSample ranked(sample);
    for (std::size_t i = 0; i < expected.size(); ++i) ASSERT_EQ(ranked[i][0], expected[i].second);
  }
}

TEST(PixelSample, TakesAnEvenShareAndNestsItsLevels) {
  const Tile tile{{.height = 300, .width = 1000}};
  std::set<std::size_t> finer;
  for (int level = 0; level < 12; ++level) {
    PixelSample sample{.level = level};
    std::set<std::size_t> taken;
    for (const SampledPixel& pixel : pick_pixels(sample, tile.box, tile, tile.box.shape()))
      taken.insert(pixel.index);
    // Pixels come with their mirror images, up to eight together.
    const double expected = 300000 >> level;
    EXPECT_NEAR(static_cast<double>(taken.size()), expected, 3 * std::sqrt(8 * expected));
    EXPECT_TRUE(level == 0 || std::ranges::includes(finer, taken));
    finer = taken;
  }
}

}  // namespace
}  // namespace isopleth
