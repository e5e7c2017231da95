#include "malaria/single_cell.hpp"

#include <cmath>

#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "malaria/cell_color.hpp"
#include "malaria/cell_on_black.hpp"
#include "malaria/field_of_view.hpp"
#include "malaria/middle_cell.hpp"
#include "malaria/refusals.hpp"
#include "malaria/signs.hpp"
#include "malaria/statistics.hpp"
#include "malaria/verdict.hpp"
#include "summary/quantile.hpp"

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
  constexpr float most_shading = 0.2F;
  std::vector<float> values = values_inside(plane, slide);
  const float light = median(values);
  for (float& value : values) value = std::abs(value - light);
  if (!(median(std::move(values)) < most_shading * light))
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
  const std::array color = cell_color(absorbed, inside);
  // From brick red to slate blue, stained cells absorb more green than either red or blue.
  if (color[green] < 1.1F * std::min(color[red], color[blue]) || color[green] < 0.8F * color[blue])
    refuse_as_no_cell("it does not have a stain's color");
  return score_alone(measure_signs(absorbed, inside, ink_level_of(color)));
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
