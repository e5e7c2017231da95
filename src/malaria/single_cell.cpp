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
  return moments_of_part(part).sprawl() <= parameters.most_sprawl &&
         share_of_frame(part) <= parameters.most_frame_share;
}

/// The part that covers most of the picture's middle, without the neighbors in a tight crop's
/// corners. Throws Error unless it is compact.
Mask middle_cell(const Mask& mask) {
  Mask part = middle_part(mask);
  if (lies_apart(part)) return part;
  const auto off_center = [](std::int64_t at, std::int64_t length) {
    return static_cast<double>(2 * at + 1 - length) / static_cast<double>(length);
  };
  for (std::int64_t y = 0; y < part.height(); ++y) {
    for (std::int64_t x = 0; x < part.width(); ++x) {
      const double across = off_center(x, part.width());
      const double down = off_center(y, part.height());
      if (across * across + down * down > 1) part.row(y)[x] = 0;
    }
  }
  const double oval = std::numbers::pi / 4 * static_cast<double>(part.size());
  if (moments_of_part(part).size < parameters.least_oval_fill * oval || !lies_apart(part))
    refuse_as_no_cell("nothing round lies in its middle");
  return part;
}

/// Throws Error unless the part is large both in pixels and in its picture.
double radius_of(const Mask& cell) {
  const Moments moments = moments_of_part(cell);
  const double radius = std::sqrt(moments.size / std::numbers::pi);
  if (radius < parameters.least_radius) {
    refuse_as_no_cell(
        fmt::format("what is in its middle is {:.0f} pixels wide, and {:.0f} are needed",
                    2 * radius, 2 * parameters.least_radius));
  }
  if (moments.size < parameters.least_picture_share * static_cast<double>(cell.size()))
    refuse_as_no_cell(
        "what is in its middle is a small part of it; for a field, leave out the option cropped");
  return radius;
}

// The pixels that are lighter than the cell.
Mask bare_slide(const Grid<float>& greens, std::string_view method) {
  // Negated, so that the ceiling keeps a parasite from becoming the dark class.
  std::vector<float> dark;
  for (const float value : greens) dark.push_back(-value);
  const TwoClasses classes =
      split_in_two(dark, quantile(dark, parameters.crop_dark_quantile), method);
  if (!(classes.gap() > parameters.least_crop_contrast * std::abs(classes.low)))
    refuse_as_no_cell("it is blank");
  return mask_where(greens.shape(), [&](std::size_t i) {
    return dark[i] <= classes.between(parameters.crop_bare_limit);
  });
}

// Throws Error unless the slide is evenly lit.
float light_on_slide(const Grid<float>& plane, const Mask& slide) {
  const std::vector<float> values = values_inside(plane, slide);
  const float light = median(values);
  if (!(median_deviation(values, light) < parameters.most_shading * light))
    refuse_as_no_cell("its background is neither black nor an even slide");
  return light;
}

// A cut-out cell has black nearly all around it, where a dark scene has only shadows.
bool lies_on_black(const Colors& colors, const Mask& lit) {
  const Mask dark = mask_where(lit.shape(), [&](std::size_t i) { return lit[i] == 0; });
  return share_of_frame(dark) > 0.5 &&
         median(values_inside(colors[red], dark)) <=
             parameters.darkest_shadow * median(values_inside(colors[red], lit));
}

// Most of a cell, even an infected one, and of what is around it is smooth.
void require_little_detail(const Grid<float>& greens) {
  const Grid<float> small = resample(
      greens, {.height = parameters.detail_side, .width = parameters.detail_side}, one_thread);
  const Grid<float> smooth = gaussian_blur(small, parameters.detail_sigma, one_thread);
  std::vector<float> detail;
  for (std::size_t i = 0; i < small.size(); ++i) detail.push_back(std::abs(small[i] - smooth[i]));
  if (median(std::move(detail)) > parameters.most_detail * std::ranges::max(smooth))
    refuse_as_no_cell("it has too much detail; for a field, leave out the option cropped");
}

// A cut-out cell has no slide to show how it was lit, so it is taken to be of the usual color.
Colors absorbed_on_black(const Colors& colors, const Mask& cell) {
  Colors absorbed;
  for (const int c : {red, green, blue}) {
    const float light = median(values_inside(colors[c], cell)) / parameters.usually_passed[c];
    if (!(light > 0)) refuse_as_no_cell("it does not have a stain's color");
    absorbed[c] = grid_of(cell.shape(), [&](std::size_t i) {
      return cell[i] != 0 ? std::clamp(1 - colors[c][i] / light, -1.0F, 1.0F) : 0;
    });
  }
  const std::vector<float> hues =
      values_inside(grid_of(cell.shape(),
                            [&](std::size_t i) {
                              return (1 - absorbed[red][i]) / parameters.usually_passed[red] -
                                     (1 - absorbed[green][i]) / parameters.usually_passed[green];
                            }),
                    cell);
  if (!(median_deviation(hues, 0.0F) <= parameters.most_hue_deviation))
    refuse_as_no_cell("it has many colors");
  return absorbed;
}

Colors absorbed_on_slide(const Colors& colors, const Mask& cell, const Mask& slide) {
  Colors absorbed;
  for (const int c : {red, green, blue}) {
    const float light = light_on_slide(colors[c], slide);
    absorbed[c] = grid_of(cell.shape(), [&](std::size_t i) {
      return std::clamp(1 - colors[c][i] / light, -1.0F, 1.0F);
    });
  }
  const std::array color = cell_color(absorbed, cell);
  // From brick red to slate blue, stained cells absorb more green than either red or blue.
  if (color[green] < parameters.green_over_least * std::min(color[red], color[blue]) ||
      color[green] < parameters.green_over_blue * color[blue])
    refuse_as_no_cell("it does not have a stain's color");
  return absorbed;
}

}  // namespace

Specimen find_single_cell(const Colors& colors, std::string_view method) {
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
  const Shape outlined = scaled_shape(shape, outline_radius / radius_of(cell));
  require_little_detail(colors[green]);

  const Grid<float> cover =
      resample(grid_of(shape, [&](std::size_t i) { return cell[i]; }), outlined, one_thread);
  const Mask inside = pixels_above(cover, 0.5F);
  SeparatedCells cells{Grid<std::uint32_t>(outlined),
                       {{moments_of_part(inside), 1, frame_box(outlined, 0)}}};
  std::ranges::copy(inside, cells.labels.begin());
  return {std::move(cells),
          resample_colors(slide.empty() ? absorbed_on_black(colors, cell)
                                        : absorbed_on_slide(colors, cell, slide),
                          scaled_shape(outlined, detail_radius / outline_radius), one_thread)};
}

}  // namespace isopleth::smear
