#include "malaria/single_cell.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "isopleth/error.hpp"
#include "malaria/field_of_view.hpp"
#include "malaria/moments.hpp"
#include "malaria/signs.hpp"
#include "malaria/statistics.hpp"
#include "spatial/blur.hpp"
#include "spatial/components.hpp"
#include "spatial/extremes.hpp"
#include "spatial/resample.hpp"

namespace isopleth::smear {
namespace {

// The gap between the two classes of stain from which a cell is infected.
constexpr float infected_gap = 0.07F;
constexpr double stain_sigma = 1.3;
// Stain that is wider than twice this, in pixels at the detail radius, is the cell's own color.
constexpr std::int64_t stain_reach = 8;
// Of the stain in the more even half of a cell.
constexpr float most_unevenness = 0.15F;

[[noreturn]] void refuse_as_no_cell(std::string_view reason) {
  throw Error(fmt::format("this is no picture of one stained cell: {}", reason));
}

// A cell that was cut out lies on black. Otherwise it is darker than the slide around it.
Mask possible_cell(const Colors& colors, std::string_view method) {
  constexpr double least_black = 0.05;
  constexpr float least_step = 0.03F;
  Mask lit = without_black_surround(colors);
  if (static_cast<double>(std::ranges::count(lit, 0)) >
      least_black * static_cast<double>(lit.size()))
    return lit;
  // Negated, so that the ceiling keeps a parasite from becoming the dark class.
  const Grid<float> dark = grid_of(lit.shape(), [&](std::size_t i) { return -colors[green][i]; });
  const std::vector<float> values = values_inside(dark, lit);
  const TwoClasses classes = split_in_two(values, quantile(values, 0.8), method);
  if (!(classes.gap() > least_step * std::abs(classes.low))) refuse_as_no_cell("it is blank");
  Mask cell =
      mask_where(lit.shape(), [&](std::size_t i) { return dark[i] > classes.between(0.5F); });
  fill_holes(cell);
  return cell;
}

// The part that covers most of the image's middle.
Mask middle_part(const Mask& mask) {
  const Parts parts = label_components(mask, Connectivity::sides, one_thread);
  const Box middle{.y = mask.height() / 4,
                   .x = mask.width() / 4,
                   .height = (mask.height() + 1) / 2,
                   .width = (mask.width() + 1) / 2};
  std::vector<std::size_t> areas(parts.count + 1);
  for (const std::uint32_t label : cut_out(parts.labels, middle))
    areas[label] += label != 0 ? 1 : 0;
  const auto chosen = static_cast<std::uint32_t>(std::ranges::max_element(areas) - areas.begin());
  if (chosen == 0) refuse_as_no_cell("there is nothing in its middle");
  return mask_where(mask.shape(), [&](std::size_t i) { return parts.labels[i] == chosen; });
}

// Throws Error unless the part is compact, and large both in pixels and in its image.
RedCell place_of(const Mask& cell) {
  constexpr double least_share = 0.05;
  constexpr double most_sprawl = 1.8;
  CellMoments moments;
  double on_edge = 0;
  for (std::int64_t y = 0; y < cell.height(); ++y) {
    for (std::int64_t x = 0; x < cell.width(); ++x) {
      if (cell.row(y)[x] == 0) continue;
      moments.add(x, y);
      if (x == 0 || y == 0 || x + 1 == cell.width() || y + 1 == cell.height()) ++on_edge;
    }
  }
  const double radius = std::sqrt(moments.area / std::numbers::pi);
  if (radius < least_useful_radius) {
    refuse_as_no_cell(
        fmt::format("what is in its middle is {:.0f} pixels wide, and {:.0f} are needed",
                    2 * radius, 2 * least_useful_radius));
  }
  if (moments.area < least_share * static_cast<double>(cell.size()))
    refuse_as_no_cell(
        "what is in its middle is a small part of it; for a field, leave out the option cropped");
  if (moments.sprawl() > most_sprawl || on_edge > static_cast<double>(cell.width() + cell.height()))
    refuse_as_no_cell("nothing round lies in its middle");
  return {moments.x / moments.area, moments.y / moments.area, radius};
}

// How much more green than red each pixel absorbs, beyond what the cell does. Shadows and dirt
// take both alike.
Grid<float> stain_of(const Colors& colors, const Mask& cell) {
  const float reds = median(values_inside(colors[red], cell));
  const float greens = median(values_inside(colors[green], cell));
  if (!(reds > 0 && greens > 0)) refuse_as_no_cell("it does not have a stain's color");
  if (std::ranges::equal(colors[red], colors[green]))
    refuse_as_no_cell("it is gray, and parasites are told by their color");
  Grid<float> stain = grid_of(cell.shape(), [&](std::size_t i) {
    return cell[i] != 0 ? colors[red][i] / reds - colors[green][i] / greens : 0;
  });
  std::vector<float> sizes = values_inside(stain, cell);
  for (float& size : sizes) size = std::abs(size);
  if (!(median(std::move(sizes)) <= most_unevenness)) refuse_as_no_cell("it has many colors");
  return stain;
}

// The stain of each pixel of the cell above that of its surroundings.
std::vector<float> stained_spots(const Grid<float>& stain, const Mask& cell, double radius) {
  const Shape shape = scaled_shape(cell.shape(), detail_radius / radius);
  const auto reduced = [&](const Grid<float>& grid) {
    return gaussian_blur(resample(grid, shape, one_thread), stain_sigma, one_thread);
  };
  const Mask inside = resample_nearest(cell, shape);
  const Grid<float> sums = reduced(stain);
  const Grid<float> weights =
      reduced(grid_of(cell.shape(), [&](std::size_t i) { return cell[i]; }));
  const Grid<float> smooth = grid_of(
      shape, [&](std::size_t i) { return inside[i] != 0 ? sums[i] / weights[i] : HUGE_VALF; });
  const Reach reach{0, stain_reach, stain_reach};
  const Grid<float> lowest = sliding_minimum(smooth, reach, one_thread);
  const Grid<float> around =
      sliding_maximum(grid_of(shape, [&](std::size_t i) { return inside[i] != 0 ? lowest[i] : 0; }),
                      reach, one_thread);
  return values_inside(
      grid_of(shape,
              [&](std::size_t i) { return std::max(smooth[i] - std::max(around[i], 0.0F), 0.0F); }),
      inside);
}

}  // namespace

Smear examine_cell(const Colors& colors, std::string_view method) {
  const Mask cell = middle_part(possible_cell(colors, method));
  RedCell found = place_of(cell);
  const std::vector<float> spots = stained_spots(stain_of(colors, cell), cell, found.radius);
  found.score = split_in_two(spots, quantile(spots, 1), method).gap() / infected_gap;
  Grid<std::uint16_t> labels(cell.shape());
  std::ranges::copy(cell, labels.begin());
  return {.cells = {found}, .labels = labels.image()};
}

}  // namespace isopleth::smear
