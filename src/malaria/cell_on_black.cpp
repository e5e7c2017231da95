#include "malaria/cell_on_black.hpp"

#include <cmath>

#include "grid/separable.hpp"
#include "malaria/refusals.hpp"
#include "malaria/signs.hpp"
#include "malaria/statistics.hpp"
#include "summary/quantile.hpp"

namespace isopleth::smear {
namespace {

// The gap between the two classes of stain from which a cell is infected.
constexpr float infected_gap = 0.08F;
constexpr double stain_sigma = 1.3;
// Stain that is wider than twice this, in pixels at the detail radius, is the cell's own color.
constexpr std::int64_t stain_reach = 8;
// Of the stain in the more even half of a cell.
constexpr float most_unevenness = 0.15F;

// How much more green than red each pixel absorbs, beyond what the cell does. Shadows and dirt
// take both alike.
Grid<float> stain_of(const Colors& colors, const Mask& cell) {
  const float reds = median(values_inside(colors[red], cell));
  const float greens = median(values_inside(colors[green], cell));
  if (!(reds > 0 && greens > 0)) refuse_as_no_cell("it does not have a stain's color");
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

float score_on_black(const Colors& colors, const Mask& cell, double radius,
                     std::string_view method) {
  const std::vector<float> spots = stained_spots(stain_of(colors, cell), cell, radius);
  const float limit = split_in_two(spots, quantile(spots, 1), method).between(0.5F);
  // The classes' means, as fuzzy centers lie closer together.
  std::array<double, 2> sums{};
  std::array<double, 2> counts{};
  for (const float spot : spots) {
    sums[spot > limit ? 1 : 0] += spot;
    ++counts[spot > limit ? 1 : 0];
  }
  if (counts[1] == 0) return 0;
  return static_cast<float>(sums[1] / counts[1] - sums[0] / counts[0]) / infected_gap;
}

}  // namespace isopleth::smear
