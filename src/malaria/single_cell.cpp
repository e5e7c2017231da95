#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <string_view>

#include "estimate/statistics.hpp"
#include "grid/components.hpp"
#include "grid/grid.hpp"
#include "grid/moments.hpp"
#include "grid/separable.hpp"
#include "isopleth/malaria.hpp"
#include "malaria/cells.hpp"
#include "malaria/infection.hpp"
#include "malaria/smear.hpp"

namespace isopleth::smear {
namespace {

// Where the cell lies in a picture of one.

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

Moments moments_of_part(const Mask& part) {
  // Label 0 has no pixels, so it serves for an empty mask.
  return moments_of(runs_of(part, true, one_thread)).back();
}

/// The share of the picture's outermost pixels that are in the mask.
double share_of_frame(const Mask& mask) {
  std::int64_t inside = 0;
  for (std::int64_t y = 0; y < mask.height(); ++y)
    inside += mask.row(y)[0] + mask.row(y)[mask.width() - 1];
  for (std::int64_t x = 0; x < mask.width(); ++x)
    inside += mask.row(0)[x] + mask.row(mask.height() - 1)[x];
  return static_cast<double>(inside) / static_cast<double>(2 * (mask.height() + mask.width()));
}

bool lies_apart(const Mask& part) {
  constexpr double most_sprawl = 1.8;
  return moments_of_part(part).sprawl() <= most_sprawl && share_of_frame(part) <= 0.5;
}

/// The part that covers most of the picture's middle, without the neighbors in a tight crop's
/// corners. Throws Error unless it is compact.
Mask middle_cell(const Mask& mask) {
  Mask part = middle_part(mask);
  if (lies_apart(part)) return part;
  // The cell of a tight crop nearly fills the largest oval that fits.
  constexpr double least_filled = 0.8;
  const auto off_center = [](std::int64_t at, std::int64_t length) {
    return static_cast<double>(2 * at + 1 - length) / static_cast<double>(length);
  };
  for (std::int64_t y = 0; y < part.height(); ++y) {
    for (std::int64_t x = 0; x < part.width(); ++x) {
      if (std::hypot(off_center(x, part.width()), off_center(y, part.height())) > 1)
        part.row(y)[x] = 0;
    }
  }
  const double oval = std::numbers::pi / 4 * static_cast<double>(part.size());
  if (moments_of_part(part).size < least_filled * oval || !lies_apart(part))
    refuse_as_no_cell("nothing round lies in its middle");
  return part;
}

/// Throws Error unless the part is large both in pixels and in its picture.
RedCell place_of(const Mask& cell) {
  constexpr double least_share = 0.05;
  const Moments moments = moments_of_part(cell);
  const double radius = std::sqrt(moments.size / std::numbers::pi);
  if (radius < least_useful_radius) {
    refuse_as_no_cell(
        fmt::format("what is in its middle is {:.0f} pixels wide, and {:.0f} are needed",
                    2 * radius, 2 * least_useful_radius));
  }
  if (moments.size < least_share * static_cast<double>(cell.size()))
    refuse_as_no_cell(
        "what is in its middle is a small part of it; for a field, leave out the option cropped");
  return {moments.mean_x(), moments.mean_y(), radius};
}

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
  if (!(median_deviation(values_inside(stain, cell), 0.0F) <= most_unevenness))
    refuse_as_no_cell("it has many colors");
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

/// The score of a cell that was cut out, so that only its own color tells how it was lit. Its
/// pixels are clustered by their stain, and the score is the gap between the two classes.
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

// The pixels that are lighter than the cell.
Mask bare_slide(const Grid<float>& greens, std::string_view method) {
  constexpr float least_step = 0.03F;
  // Negated, so that the ceiling keeps a parasite from becoming the dark class.
  std::vector<float> dark;
  for (const float value : greens) dark.push_back(-value);
  const TwoClasses classes = split_in_two(dark, quantile(dark, 0.8), method);
  if (!(classes.gap() > least_step * std::abs(classes.low))) refuse_as_no_cell("it is blank");
  return mask_where(greens.shape(),
                    [&](std::size_t i) { return dark[i] <= classes.between(0.4F); });
}

// Throws Error unless the slide is evenly lit.
float light_on_slide(const Grid<float>& plane, const Mask& slide) {
  constexpr float most_shading = 0.2F;
  const std::vector<float> values = values_inside(plane, slide);
  const float light = median(values);
  if (!(median_deviation(values, light) < most_shading * light))
    refuse_as_no_cell("its background is neither black nor an even slide");
  return light;
}

// A cut-out cell has black nearly all around it, where a dark scene has only shadows.
bool lies_on_black(const Colors& colors, const Mask& lit) {
  constexpr float darkest_shadow = 0.05F;
  const Mask dark = mask_where(lit.shape(), [&](std::size_t i) { return lit[i] == 0; });
  return share_of_frame(dark) > 0.5 && median(values_inside(colors[red], dark)) <=
                                           darkest_shadow * median(values_inside(colors[red], lit));
}

// Most of a cell, even an infected one, and of what is around it is smooth.
void require_little_detail(const Grid<float>& greens) {
  constexpr std::int64_t side = 64;
  constexpr double detail_sigma = 1.5;
  constexpr float most_detail = 0.03F;
  const Grid<float> small = resample(greens, {.height = side, .width = side}, one_thread);
  const Grid<float> smooth = gaussian_blur(small, detail_sigma, one_thread);
  std::vector<float> detail;
  for (std::size_t i = 0; i < small.size(); ++i) detail.push_back(std::abs(small[i] - smooth[i]));
  if (median(std::move(detail)) > most_detail * std::ranges::max(smooth))
    refuse_as_no_cell("it has too much detail; for a field, leave out the option cropped");
}

// The same features as in a field, as the slide shows how much light there is.
float score_on_slide(const Colors& colors, const Mask& cell, const Mask& slide, double radius) {
  const Shape shape = scaled_shape(cell.shape(), detail_radius / radius);
  Colors absorbed = resample_colors(colors, shape, one_thread);
  for (const int c : {red, green, blue}) {
    const float light = light_on_slide(colors[c], slide);
    for (float& value : absorbed[c]) value = std::clamp(1 - value / light, -1.0F, 1.0F);
  }
  // A tight crop cuts the outline.
  Mask inside = resample_nearest(cell, shape);
  std::fill_n(inside.row(0), shape.width, 0);
  std::fill_n(inside.row(shape.height - 1), shape.width, 0);
  for (std::int64_t y = 0; y < shape.height; ++y)
    inside.row(y)[0] = inside.row(y)[shape.width - 1] = 0;
  const std::array color = cell_color(absorbed, inside);
  // From brick red to slate blue, stained cells absorb more green than either red or blue.
  if (color[green] < 1.1F * std::min(color[red], color[blue]) || color[green] < 0.8F * color[blue])
    refuse_as_no_cell("it does not have a stain's color");
  return score_alone(measure_features(absorbed, inside, ink_level_of(color)));
}

}  // namespace

Smear examine_cell(const Colors& colors, std::string_view method) {
  const Shape& shape = colors[green].shape();
  if (std::ranges::equal(colors[red], colors[green]))
    refuse_as_no_cell("it is gray, and parasites are told by their color");
  Mask candidates = without_black_surround(colors, Mask(shape, 1));
  Mask slide;
  if (!lies_on_black(colors, candidates)) {
    slide = bare_slide(colors[green], method);
    candidates = mask_where(shape, [&](std::size_t i) { return slide[i] == 0; });
    fill_holes(candidates, INT64_MAX, one_thread);
  }
  const Mask cell = middle_cell(candidates);
  RedCell found = place_of(cell);
  require_little_detail(colors[green]);
  found.score = slide.empty() ? score_on_black(colors, cell, found.radius, method)
                              : score_on_slide(colors, cell, slide, found.radius);
  Grid<std::uint16_t> labels(cell.shape());
  std::ranges::copy(cell, labels.begin());
  return {.cells = {found}, .labels = labels.image()};
}

}  // namespace isopleth::smear
