#include "image/view_source.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "image/copy.hpp"
#include "image/driver.hpp"
#include "image/tile_values.hpp"
#include "isopleth/error.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth {
namespace {

using namespace test;

TEST(Progress, RisesWithTheExpectedPassesAndEndsOnlyWhenFinished) {
  std::vector<double> seen;
  const Progress progress({.progress = [&](double done) { seen.push_back(done); }}, 2);
  for (int pass = 0; pass < 9; ++pass) {
    report_pass(progress.execution(), 1, 2);
    check_canceled(progress.execution());
    end_pass(progress.execution());
  }
  EXPECT_NEAR(seen[0], 0.25, 0.03);
  EXPECT_NEAR(seen[2], 0.5, 0.03);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_LT(seen.back(), 1);
  progress.finish();
  EXPECT_EQ(seen.back(), 1);
}

TEST(TilePass, VisitsEachPixelOnceAndEndsItsProgressAtOne) {
  const Shape shape{2, 3, 37, 41};
  for (Execution execution : schedules) {
    for (const Shape grain : {Shape{.height = 1}, Shape{.depth = 2, .height = 16, .width = 16}}) {
      std::vector<double> progress;
      execution.progress = [&](double done) { progress.push_back(done); };
      std::vector<int> visits(shape.pixels());
      TilePass({.shape = shape, .grain = grain}, execution).run([&](const Box& box, Scratch&, int) {
        for (std::size_t i = 0; i < box.pixels(); ++i) {
          const std::int64_t z = box.frame * shape.depth + box.z + i / (box.height * box.width);
          ++visits[(z * shape.height + box.y + i / box.width % box.height) * shape.width + box.x +
                   i % box.width];
        }
      });
      EXPECT_EQ(std::ranges::count(visits, 1), shape.pixels());
      EXPECT_TRUE(std::ranges::is_sorted(progress));
      EXPECT_EQ(progress.back(), 1);
    }
  }
}

TEST(ViewSource, ReadsEveryOrderAndDirectionOfAxes) {
  const Image image =
      noise_image(PixelType::uint16, {.depth = 5, .height = 19, .width = 23}, 3, 0, 60000);
  const std::array<std::int64_t, 4> lengths{5, 19, 23, 3};
  std::array order{0, 1, 2, 3};
  int flips = 0;
  do {
    // One byte off, so that the values are not aligned either.
    std::vector<std::byte> memory(image.bytes().size() + 1);
    std::array<std::ptrdiff_t, 4> steps{};
    std::byte* start = memory.data() + 1;
    std::ptrdiff_t step = 2;
    for (const int axis : order) {
      const bool flipped = (flips >> axis & 1) != 0;
      steps[axis] = flipped ? -step : step;
      if (flipped) start += step * (lengths[axis] - 1);
      step *= lengths[axis];
    }
    flips += 5;
    for (std::int64_t i = 0; i < std::ssize(image.values<std::uint16_t>()); ++i) {
      const std::ptrdiff_t place = i / (19L * 23 * 3) * steps[0] + i / (23L * 3) % 19 * steps[1] +
                                   i / 3 % 23 * steps[2] + i % 3 * steps[3];
      std::memcpy(start + place, &image.values<std::uint16_t>()[i], 2);
    }
    const ImageView view{
        start, image.type(), image.shape(), 3, {0, steps[0], steps[1], steps[2], steps[3]}};
    EXPECT_EQ(values_of(render(ViewSource(view), {.tile_pixels = 300})), values_of(image));
    EXPECT_EQ(values_of(copy_image(view)), values_of(image));
  } while (std::ranges::next_permutation(order).found);
}

TEST(ViewSource, ReadsFortranOrderInEveryValueSize) {
  for (const PixelType type :
       {PixelType::uint8, PixelType::int16, PixelType::float32, PixelType::float64}) {
    for (const std::int64_t depth : {1, 35}) {
      const Image stored =
          noise_image(type, {.depth = 70, .height = 19, .width = depth}, 1, 0, 255);
      ImageView view = stored.view();
      std::swap(view.shape.depth, view.shape.width);
      std::swap(view.strides.z, view.strides.x);
      const std::vector<double> values = values_of(stored);
      std::vector<double> expected;
      for (std::int64_t i = 0; i < view.shape.pixels(); ++i) {
        expected.push_back(values[(i % 70 * 19 + i / 70 % 19) * depth + i / (70L * 19)]);
      }
      EXPECT_EQ(values_of(render(ViewSource(view), {})), expected);
      EXPECT_EQ(values_of(copy_image(view)), expected);
    }
  }
}

TEST(ViewSource, LeavesOutMaskedNodataAndNonFinitePixels) {
  on_each_target([] {
    for (const PixelType type : number_types) {
      for (const int channels : {1, 2, 3, 4}) {
        std::mt19937 random(channels);
        Image image =
            with_holes(make_image(type, {.height = 9, .width = 131}, channels, [&](std::size_t) {
              const unsigned draw = random() % 20;
              return is_float(type) && draw < 2 ? (draw == 0 ? NAN : -INFINITY)
                     : draw < 4                 ? 7.0
                                                : 3.0;
            }));
        image.nodata = 7;
        const std::vector<double> values = values_of(image);
        Scratch scratch;
        const Tile tile = tile_of(image.view(), scratch);
        std::vector<double> kept;
        for (std::size_t i = 0; i < tile.box.pixels(); ++i) {
          const std::span pixel(values.data() + i * channels, channels);
          const bool valid = counts_in(image, i) && std::ranges::count(pixel, 7) == 0 &&
                             std::isfinite(std::accumulate(pixel.begin(), pixel.end(), 0.0));
          ASSERT_EQ(tile.valid[i] != 0, valid);
          if (valid) kept.insert(kept.end(), pixel.begin(), pixel.end());
        }
        const Tile row = valid_pixels(tile, scratch);
        std::vector<double> buffer(row.box.pixels() * channels);
        ASSERT_EQ(buffer.size(), kept.size());
        EXPECT_TRUE(
            std::equal(kept.begin(), kept.end(), as_doubles(row, 0, kept.size(), buffer.data())));
      }
    }
  });
}

TEST(ViewSource, MatchesNodataAsTheTypeHoldsIt) {
  const auto left_out = [](Image image, double nodata) {
    image.nodata = nodata;
    return std::ranges::count(render(*source_of(image), {}).mask(), 0);
  };
  EXPECT_EQ(left_out(row_image<std::uint8_t>({0, 241, 255}), -9999), 0);
  EXPECT_EQ(left_out(row_image<std::uint8_t>({0, 1, 2}), 1.5), 0);
  EXPECT_EQ(left_out(row_image<float>({-3.4028235e38F, 0.1F}), -3.4028235e38), 1);
  EXPECT_EQ(left_out(row_image<float>({0.1F, 0.2F}), 0.1), 1);
  EXPECT_EQ(left_out(row_image<std::uint64_t>({UINT64_MAX, 0}), 0x1p64), 1);
}

TEST(ViewSource, RefusesViewsThatCannotBeImages) {
  const std::uint8_t pixel = 0;
  EXPECT_THROW(ViewSource(ImageView::dense(&pixel, {.height = 1, .width = 1}, max_channels + 1)),
               Error);
  EXPECT_THROW(ViewSource(ImageView::dense(&pixel, {.height = -1, .width = 1})), Error);
  EXPECT_THROW(ViewSource(ImageView::dense<float>(nullptr, {.height = 1, .width = 1})), Error);
}

TEST(Conversions, PlanesAndRangesEqualPlainLoops) {
  on_each_target([] {
    for (const PixelType type : number_types) {
      for (const int channels : {1, 2, 3, 4, 7}) {
        constexpr std::size_t pixels = 301;
        const Image image = noise_image(type, {.height = 1, .width = pixels}, channels, 0, 127);
        const std::vector<double> values = values_of(image);
        Scratch scratch;
        const Tile tile = tile_of(image.view(), scratch);
        const std::vector<double> origin(channels, 50);
        std::vector<float> planes(pixels * channels);
        as_float_planes(tile, 0, pixels, origin.data(), planes.data(), pixels);
        const std::vector<ValueRange> ranges = channel_ranges(tile);
        for (int c = 0; c < channels; ++c) {
          std::vector<double> channel;
          for (std::size_t i = 0; i < pixels; ++i) {
            channel.push_back(values[i * channels + c]);
            ASSERT_EQ(planes[c * pixels + i], static_cast<float>(channel.back() - 50));
          }
          EXPECT_EQ(ranges[c].lowest, std::ranges::min(channel));
          EXPECT_EQ(ranges[c].highest, std::ranges::max(channel));
        }
      }
    }
  });
}

}  // namespace
}  // namespace isopleth
