#include "malaria/single_cell.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "malaria/cell_color.hpp"
#include "malaria/cell_on_black.hpp"
#include "malaria/field_of_view.hpp"
#include "malaria/moments.hpp"
#include "malaria/refusals.hpp"
#include "malaria/signs.hpp"
#include "malaria/statistics.hpp"
#include "malaria/verdict.hpp"
#include "spatial/components.hpp"
#include "spatial/resample.hpp"

namespace isopleth::smear {
namespace {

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
  constexpr float most_shading = 0.1F;
  std::vector<float> values = values_inside(plane, slide);
  const float light = median(values);
  for (float& value : values) value = std::abs(value - light);
  if (!(median(std::move(values)) < most_shading * light))
    refuse_as_no_cell("its background is neither black nor an even slide");
  return light;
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

// The same signs as in a field, as the slide shows how much light there is.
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
  return score_alone(measure_signs(absorbed, inside, ink_level_of(cell_color(absorbed, inside))));
}

}  // namespace

Smear examine_cell(const Colors& colors, std::string_view method) {
  constexpr double least_black = 0.05;
  const Shape& shape = colors[green].shape();
  if (std::ranges::equal(colors[red], colors[green]))
    refuse_as_no_cell("it is gray, and parasites are told by their color");
  Mask candidates = without_black_surround(colors, Mask(shape, 1));
  Mask slide;
  if (static_cast<double>(std::ranges::count(candidates, 0)) <=
      least_black * static_cast<double>(shape.pixels())) {
    slide = bare_slide(colors[green], method);
    candidates = mask_where(shape, [&](std::size_t i) { return slide[i] == 0; });
    fill_holes(candidates, INT64_MAX, one_thread);
  }
  const Mask cell = middle_part(candidates);
  RedCell found = place_of(cell);
  found.score = slide.empty() ? score_on_black(colors, cell, found.radius, method)
                              : score_on_slide(colors, cell, slide, found.radius);
  Grid<std::uint16_t> labels(cell.shape());
  std::ranges::copy(cell, labels.begin());
  return {.cells = {found}, .labels = labels.image()};
}

}  // namespace isopleth::smear
