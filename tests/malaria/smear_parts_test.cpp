#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "isopleth/malaria.hpp"
#include "malaria/cells.hpp"
#include "malaria/smear.hpp"

namespace isopleth::smear {
namespace {

// Discs in the middles of a 5 x 4 grid of squares.
Grid<float> disc_lattice(double radius, std::int64_t pitch) {
  return grid_of({.height = 4 * pitch, .width = 5 * pitch}, [&](std::size_t i) {
    const auto from_middle = [&](std::int64_t at) {
      return static_cast<double>(at % pitch) - static_cast<double>(pitch - 1) / 2;
    };
    const auto index = static_cast<std::int64_t>(i);
    const double distance = std::hypot(from_middle(index), from_middle(index / (5 * pitch)));
    return static_cast<float>(std::clamp(radius - distance + 0.5, 0.0, 1.0));
  });
}

TEST(Circles, MeasureTheRadiusOfDiscs) {
  for (const double radius : {6.0, 9.5, 14.0, 23.0}) {
    const Grid<float> discs = disc_lattice(radius, std::lround(3 * radius));
    const std::vector<EdgePoint> edges = find_edges(discs, Mask(discs.shape(), 1), 1);
    EXPECT_NEAR(common_radius(edges, discs.shape()), radius, 0.06 * radius);
  }
}

TEST(Circles, WeighAnEdgeAlikeInEveryDirection) {
  constexpr double radius = 140;
  constexpr std::int64_t pitch = 300;
  const Grid<float> discs = disc_lattice(radius, pitch);
  double upright = 0;
  double diagonal = 0;
  for (const EdgePoint& edge : find_edges(discs, Mask(discs.shape(), 1), 1)) {
    const double x = std::abs(std::fmod(edge.x, pitch) - 149.5);
    const double y = std::abs(std::fmod(edge.y, pitch) - 149.5);
    (std::min(x, y) < radius * std::sin(std::numbers::pi / 8) ? upright : diagonal) += edge.length;
    EXPECT_NEAR(std::hypot(x, y), radius, 0.2);
  }
  const double half_of_outlines = 20 * std::numbers::pi * radius;
  EXPECT_NEAR(upright, half_of_outlines, 0.05 * half_of_outlines);
  EXPECT_NEAR(diagonal, half_of_outlines, 0.05 * half_of_outlines);
}

TEST(Cells, ThatTouchAreSeparated) {
  constexpr std::int64_t pitch = 23;
  const Grid<float> discs = disc_lattice(outline_radius, pitch);
  const SeparatedCells cells = separate_cells(discs, Mask(discs.shape(), 1), 0.4F);
  ASSERT_EQ(cells.outlines.size(), 20U);
  for (const CellOutline& cell : cells.outlines) {
    EXPECT_NEAR(std::fmod(cell.moments.mean_x(), pitch), 11, 1);
    EXPECT_NEAR(std::fmod(cell.moments.mean_y(), pitch), 11, 1);
  }
}

TEST(TwoClasses, IgnoreWhatIsAboveTheCeiling) {
  const std::vector<float> values{1, 1, 1, 5, 5, 1000};
  for (const char* method : {"kmeans", "fcm"}) {
    const TwoClasses classes = split_in_two(values, 5, method);
    EXPECT_FLOAT_EQ(classes.low, 1);
    EXPECT_FLOAT_EQ(classes.high, 5);
  }
}

// The roots of (p - k/n)² = z² p (1 - p) / n.
TEST(InfectionCount, HasWilsonsInterval) {
  const InfectionCount::Interval none = InfectionCount{20, 0}.interval();
  EXPECT_EQ(none.low, 0);
  EXPECT_NEAR(none.high, 0.1611, 5e-5);
  const InfectionCount::Interval half = InfectionCount{100, 50}.interval();
  EXPECT_NEAR(half.low, 0.4038, 5e-5);
  EXPECT_NEAR(half.high, 0.5962, 5e-5);
  EXPECT_EQ((InfectionCount{20, 20}.interval().high), 1);
}

}  // namespace
}  // namespace isopleth::smear
