#include "grid/components.hpp"

#include <gtest/gtest.h>

#include "grid/watershed.hpp"
#include "support/grids.hpp"
#include "support/targets.hpp"

namespace isopleth::test {
namespace {

using LabelList = std::vector<std::uint32_t>;

LabelList fill_components(const Grid<std::uint32_t>& values, Connectivity connectivity) {
  Grid<std::uint32_t> labels(values.shape(), 0);
  const std::vector<Place> steps = places_of({.depth = 3, .height = 3, .width = 3});
  std::uint32_t count = 0;
  for (const Place& start : places_of(values.shape())) {
    const std::uint32_t value = values.at(start.z, start.y, start.x);
    if (value == 0 || labels.at(start.z, start.y, start.x) != 0) continue;
    ++count;
    for (std::vector<Place> open{start}; !open.empty();) {
      const auto [z, y, x] = open.back();
      open.pop_back();
      if (std::min({z, y, x}) < 0 || z >= values.depth() || y >= values.height() ||
          x >= values.width() || values.at(z, y, x) != value || labels.at(z, y, x) != 0)
        continue;
      labels.at(z, y, x) = count;
      for (const Place& step : steps) {
        if (connectivity == Connectivity::corners || step.z % 2 + step.y % 2 + step.x % 2 == 2)
          open.push_back({z + step.z - 1, y + step.y - 1, x + step.x - 1});
      }
    }
  }
  return items_of(labels);
}

TEST(Components, MatchAFloodFill) {
  for (const Shape& shape : odd_shapes) {
    for (const auto connectivity : {Connectivity::sides, Connectivity::corners}) {
      const auto binary = random_grid<std::uint32_t>(shape, 2);
      const auto mask =
          make_grid<std::uint8_t>(shape, [&](Place p) { return binary.at(p.z, p.y, p.x) * 128; });
      const auto classes = random_grid<std::uint32_t>(shape, 4);
      on_each_target([&] {
        const Parts parts = label_components(mask, connectivity);
        EXPECT_EQ(items_of(parts.labels), fill_components(binary, connectivity));
        EXPECT_EQ(parts.count, std::ranges::max(parts.labels));
        EXPECT_EQ(items_of(label_components(classes, connectivity).labels),
                  fill_components(classes, connectivity));
      });
    }
  }
}

TEST(Components, AreJoinedAcrossTheWorkOfThreads) {
  for (const Shape& shape :
       {Shape{.height = 150, .width = 2000}, Shape{.depth = 7, .height = 25, .width = 1500}}) {
    const auto classes = random_grid<std::uint32_t>(shape, 3);
    EXPECT_EQ(items_of(label_components(classes, Connectivity::sides, {.threads = 3}).labels),
              fill_components(classes, Connectivity::sides));
  }
}

TEST(Holes, AreFilledUnlessOpenOrLarge) {
  const std::vector<std::string> picture{"#########", "#.#..##..", "#########"};
  const auto middle_row = [&](std::int64_t largest) {
    auto mask = make_grid<std::uint8_t>({.height = 3, .width = 9},
                                        [&](Place p) { return picture[p.y][p.x] == '#'; });
    fill_holes(mask, largest);
    return std::vector<int>(mask.row(1), mask.row(2));
  };
  EXPECT_EQ(middle_row(1), (std::vector{1, 1, 1, 0, 0, 1, 1, 0, 0}));
  EXPECT_EQ(middle_row(99), (std::vector{1, 1, 1, 1, 1, 1, 1, 0, 0}));
}

TEST(Watershed, JoinsShallowBasins) {
  const auto heights = row_grid<float>({0, 2, 1, 9, 4, 3, 3, 8});
  EXPECT_EQ(items_of(watershed(heights).labels), (LabelList{1, 1, 2, 2, 3, 3, 3, 3}));
  EXPECT_EQ(items_of(watershed(heights, 1.5).labels), (LabelList{1, 1, 1, 1, 2, 2, 2, 2}));
  EXPECT_EQ(watershed(heights, 7).count, 1);
  EXPECT_EQ(
      items_of(watershed(heights, 7, row_grid<std::uint8_t>({1, 1, 1, 0, 1, 1, 1, 1})).labels),
      (LabelList{1, 1, 1, 0, 2, 2, 2, 2}));
}

TEST(Watershed, SharesAPlateauAndFillsValleysWithoutSeeds) {
  auto labels = row_grid<std::uint32_t>({5, 0, 0, 0, 0, 7, 0, 0, 0, 0, 0});
  watershed_from_seeds(row_grid<float>({1, 3, 3, 3, 3, 1, 4, 0, 0, 0, 0}), labels,
                       row_grid<std::uint8_t>({1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1}));
  EXPECT_EQ(items_of(labels), (LabelList{5, 5, 5, 7, 7, 7, 7, 7, 7, 0, 0}));
}

TEST(Watershed, HasOneConnectedBasinForEachMinimum) {
  for (const Shape& shape : odd_shapes) {
    Grid<float> heights(shape);
    std::iota(heights.begin(), heights.end(), 0);
    std::ranges::shuffle(heights, std::mt19937(3));
    const auto is_minimum = [&](Place p) {
      const auto at = [&](std::int64_t z, std::int64_t y, std::int64_t x) {
        return heights.at(std::clamp(p.z + z, 0L, shape.depth - 1),
                          std::clamp(p.y + y, 0L, shape.height - 1),
                          std::clamp(p.x + x, 0L, shape.width - 1));
      };
      return at(0, 0, 0) <= std::min({at(-1, 0, 0), at(1, 0, 0), at(0, -1, 0), at(0, 1, 0),
                                      at(0, 0, -1), at(0, 0, 1)});
    };
    const Parts parts = watershed(heights);
    EXPECT_EQ(parts.count, std::ranges::count_if(places_of(shape), is_minimum));
    EXPECT_EQ(label_components(parts.labels, Connectivity::sides).count, parts.count);
    EXPECT_GT(std::ranges::min(parts.labels), 0);
  }
}

}  // namespace
}  // namespace isopleth::test
