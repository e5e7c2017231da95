#include "regions/merge_tree.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "isopleth/extract.hpp"
#include "isopleth/regions.hpp"
#include "regions/borders.hpp"
#include "regions/working_image.hpp"
#include "support/images.hpp"
#include "support/targets.hpp"

namespace isopleth::test {
namespace {

using namespace merging;

PartGraph graph_of_noise(unsigned seed) {
  const Image noise = noise_image(PixelType::uint8, {.height = 25, .width = 31}, 3, 0, 255, seed);
  const WorkingImage image(noise.view(), 1e6, 1, {});
  return part_graph(Appearance(image.planes, {}), {}, 0.5, {});
}

// The cheapest merge of the regions, with everything about them added up anew from the parts.
float cheapest_merge(const PartGraph& graph, const std::vector<std::uint32_t>& regions,
                     MergeCost cost) {
  std::map<std::uint32_t, PartSums> patches;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    const PartSums& part = graph.parts[i];
    PartSums& patch = patches[regions[i]];
    patch.colors.resize(part.colors.size());
    patch.area += part.area;
    for (std::size_t c = 0; c < part.colors.size(); ++c) patch.colors[c] += part.colors[c];
    for (std::size_t c = 0; c < part.classes.size(); ++c) patch.classes[c] += part.classes[c];
  }
  std::map<std::pair<std::uint32_t, std::uint32_t>, Border> borders;
  for (const Border& border : graph.borders) {
    const auto [a, b] = std::minmax(regions[border.a], regions[border.b]);
    if (a == b) continue;
    borders[{a, b}].length += border.length;
    borders[{a, b}].strength += border.strength;
    patches[a].perimeter += border.length;
    patches[b].perimeter += border.length;
  }
  float least = HUGE_VALF;
  for (const auto& [ends, border] : borders)
    least = std::min(least, cost(patches[ends.first], patches[ends.second], border, 1));
  return least;
}

TEST(MergeTree, EachMergeIsTheCheapestOne) {
  for (const unsigned seed : {1, 2}) {
    const PartGraph graph = graph_of_noise(seed);
    ASSERT_GT(graph.parts.size(), 30);
    for (const MergeCost cost : {contour_cost, variance_cost}) {
      const MergeTree tree = merge_tree(graph, cost);
      ASSERT_EQ(tree.costs.size(), graph.parts.size() - 1);
      for (std::size_t merges = 0; merges < tree.costs.size(); ++merges) {
        const std::vector<std::uint32_t> regions = tree.regions_after(merges);
        EXPECT_EQ(std::set(regions.begin(), regions.end()).size(), tree.parts - merges);
        EXPECT_NEAR(tree.costs[merges], cheapest_merge(graph, regions, cost), 1e-3);
      }
    }
  }
}

TEST(PartGraph, CountsEveryPixelAndEveryStepBetweenParts) {
  const PartGraph graph = graph_of_noise(3);
  const Grid<std::uint32_t>& labels = graph.labels;
  std::map<std::pair<std::uint32_t, std::uint32_t>, float> expected;
  const auto step = [&](std::uint32_t a, std::uint32_t b) {
    if (a != b) ++expected[{std::min(a, b) - 1, std::max(a, b) - 1}];
  };
  for (std::int64_t y = 0; y < labels.height(); ++y) {
    for (std::int64_t x = 0; x < labels.width(); ++x) {
      if (x > 0) step(labels.at(0, y, x), labels.at(0, y, x - 1));
      if (y > 0) step(labels.at(0, y, x), labels.at(0, y - 1, x));
    }
  }
  decltype(expected) found;
  for (const Border& border : graph.borders) found[{border.a, border.b}] = border.length;
  EXPECT_EQ(found, expected);
  for (std::uint32_t i = 0; i < graph.parts.size(); ++i)
    EXPECT_EQ(graph.parts[i].area, std::ranges::count(labels, i + 1));
}

TEST(AverageOverCuts, KeepsTheTotalScoreAndDampsAnOddPart) {
  const PartGraph graph = graph_of_noise(4);
  std::vector<float> totals(graph.parts.size());
  totals[0] = graph.parts[0].area;
  const std::vector<float> averages =
      average_over_cuts(merge_tree(graph, contour_cost), graph.parts, totals);
  float total = 0;
  for (std::size_t i = 0; i < averages.size(); ++i) total += averages[i] * graph.parts[i].area;
  EXPECT_NEAR(total, totals[0], 1e-3);
  EXPECT_LT(averages[0], 1);
  EXPECT_EQ(averages[0], std::ranges::max(averages));
}

TEST(WholeRegions, StrayPiecesJoinANeighborAndIslandsStandAlone) {
  const std::vector<std::uint32_t> before{7, 7, 7, 3, 7, 3, 3, 0, 7,  //
                                          7, 3, 7, 3, 3, 3, 3, 0, 0};
  const std::vector<std::uint32_t> after{1, 1, 1, 2, 2, 2, 2, 0, 3,  //
                                         1, 1, 1, 2, 2, 2, 2, 0, 0};
  Grid<std::uint32_t> labels({.height = 2, .width = 9});
  std::ranges::copy(before, labels.begin());
  Runs runs = runs_of(labels);
  make_regions_whole(runs, INT64_MAX, {});
  const Parts whole = parts_of(runs);
  EXPECT_EQ(whole.count, 3);
  EXPECT_EQ(std::vector(whole.labels.begin(), whole.labels.end()), after);
}

TEST(RegionsAndExtract, GiveTheSameBytesOnAnyThreadsAndInstructionSet) {
  const Image image = noise_image(PixelType::uint16, {.height = 400, .width = 500}, 3, 0, 4000);
  const Image small = noise_image(PixelType::float32, {.height = 30, .width = 40}, 1, 0, 1);
  const auto run = [&](const Execution& execution) {
    std::vector<std::byte> bytes;
    for (const Image& labels :
         {regions(image.view(), {20, execution}).labels,
          extract(image.view(), {.box = {50, 40, 300, 280}, .execution = execution}).mask,
          extract(small.view(), {.point = {20, 15}, .execution = execution}).mask})
      bytes.insert(bytes.end(), labels.bytes().begin(), labels.bytes().end());
    return bytes;
  };
  const std::vector<std::byte> expected = run({});
  for (const Execution& execution : schedules) EXPECT_TRUE(run(execution) == expected);
  on_each_target([&] { EXPECT_TRUE(run({}) == expected); });
}

}  // namespace
}  // namespace isopleth::test
