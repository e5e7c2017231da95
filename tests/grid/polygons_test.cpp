#include "grid/polygons.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "grid/components.hpp"

namespace isopleth::test {
namespace {

using Corner = std::array<std::int32_t, 2>;
using PixelSides = std::multiset<std::pair<Corner, Corner>>;

// Each side between a pixel of this part and any other, with the part on its left in (x, y).
PixelSides sides_of_part(const Grid<std::uint32_t>& parts, std::uint32_t part) {
  const auto inside = [&](int x, int y) {
    return x >= 0 && y >= 0 && x < parts.width() && y < parts.height() && parts.at(0, y, x) == part;
  };
  PixelSides sides;
  for (int y = 0; y < parts.height(); ++y) {
    for (int x = 0; x < parts.width(); ++x) {
      if (!inside(x, y)) continue;
      if (!inside(x, y - 1)) sides.insert({{x, y}, {x + 1, y}});
      if (!inside(x + 1, y)) sides.insert({{x + 1, y}, {x + 1, y + 1}});
      if (!inside(x, y + 1)) sides.insert({{x + 1, y + 1}, {x, y + 1}});
      if (!inside(x - 1, y)) sides.insert({{x, y + 1}, {x, y}});
    }
  }
  return sides;
}

void walk_ring(std::span<const Corner> corners, bool is_hole, PixelSides& sides) {
  std::set<Corner> visited;
  int area = 0;
  for (std::size_t i = 0; i < corners.size(); ++i) {
    const Corner to = corners[(i + 1) % corners.size()];
    const int axis = corners[i][0] == to[0] ? 1 : 0;
    ASSERT_EQ(axis, i % 2) << "every point is a corner";
    ASSERT_EQ(corners[i][1 - axis], to[1 - axis]);
    area += corners[i][0] * to[1] - to[0] * corners[i][1];
    for (Corner at = corners[i]; at != to;) {
      const Corner from = at;
      at[axis] += to[axis] > at[axis] ? 1 : -1;
      sides.insert({from, at});
      EXPECT_TRUE(visited.insert(at).second) << "a ring touches itself";
    }
  }
  EXPECT_EQ(area < 0, is_hole);
}

TEST(Polygons, AreTheSidesOfEachPartInSimpleRings) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    Grid<std::uint8_t> mask({.height = 1 + trial % 13, .width = 1 + trial % 17}, 0);
    std::vector<RowSpan> spans;
    for (int y = 0; y < mask.height(); ++y) {
      for (int x = 0; x < mask.width(); ++x) {
        if (static_cast<int>(random() % 10) > trial % 9) continue;
        if (x == 0 || mask.at(0, y, x - 1) == 0) spans.push_back({y, x, x});
        mask.at(0, y, x) = 1;
        ++spans.back().end;
      }
    }
    const Parts parts = label_components(mask, Connectivity::sides);
    const Polygons<std::int32_t> traced = trace_polygons(spans);
    ASSERT_EQ(traced.parts().size(), parts.count) << trial;
    for (std::uint32_t part = 0; const auto& rings : traced.parts()) {
      PixelSides sides;
      for (const auto& ring : rings) walk_ring(traced.points_of(ring), ring.is_hole, sides);
      EXPECT_EQ(sides, sides_of_part(parts.labels, ++part)) << trial;
    }
  }
}

}  // namespace
}  // namespace isopleth::test
