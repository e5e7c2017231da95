#include "measure/measure.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "isopleth/sizes.hpp"

namespace isopleth {
namespace {

TEST(Measure, NoBitDependsOnBandsTilesOrThreads) {
  std::mt19937 random(3);
  for (int round = 0; round < 80; ++round) {
    const Shape shape = round % 2 == 0 ? Shape{2, 1, 23, 11} : Shape{2, 7, 5, 6};
    std::vector<int> labels(shape.pixels());
    std::vector<float> image;
    for (int i = 0; i < shape.pixels(); ++i) {
      const int own = random() % 3 == 0 ? i / 40 + static_cast<int>(random() % 2) : 0;
      labels[i] = i > 0 && random() % 2 == 0 ? labels[i - 1] : own;
      image.push_back(random() % 20 == 0 ? NAN : static_cast<float>(random()) / 7);
    }
    MeasureOptions options{.ring = round % 5, .texture = true};
    const auto table = [&] {
      return measure(ImageView::dense(labels.data(), shape), ImageView::dense(image.data(), shape),
                     options)
          .table.values;
    };
    const Image whole = table();
    options.execution = {.threads = 3, .tile_pixels = 1 + round};
    EXPECT_TRUE(std::ranges::equal(whole.bytes(), table().bytes())) << round;
  }
}

TEST(Measure, ATableInPartsIsTheWholeTable) {
  constexpr int channels = 1000;
  const Shape shape{2, 1, 30, 30};
  std::mt19937 random(4);
  std::vector<std::uint16_t> labels(shape.pixels());
  std::vector<std::uint8_t> values(shape.pixels() * channels);
  for (std::uint16_t& label : labels) label = random() % 2 * (random() % 400);
  for (std::uint8_t& value : values) value = random();
  const LabelSource source(std::make_shared<ViewSource>(ImageView::dense(labels.data(), shape)),
                           {});
  const ViewSource image(ImageView::dense(values.data(), shape, channels));
  std::vector<std::byte> joined;
  int parts = 0;
  measure_objects(source, &image, {.ring = 1}, [&](const ObjectTable& part) {
    joined.insert(joined.end(), part.values.bytes().begin(), part.values.bytes().end());
    ++parts;
  });
  EXPECT_GT(parts, 1);
  EXPECT_TRUE(std::ranges::equal(
      joined, measure_objects(source, &image, {.ring = 1}).table.values.bytes()));
}

TEST(Measure, VolumesCanBeCorrectedForUnevenSlices) {
  const std::vector<std::uint8_t> mask{0, 0, 1, 0, 1, 0, 0, 0};
  const Geometry geometry{.spacing = {{2, 1, 1}}, .slice_positions = {0, 1, 2, 5}};
  Objects found =
      objects(ImageView::dense(mask.data(), {1, 4, 1, 2}), {.spacing = geometry.spacing});
  correct_for_slices(found, geometry);
  EXPECT_EQ(found.table.column("volume"), std::vector<double>{6});
}

}  // namespace
}  // namespace isopleth
