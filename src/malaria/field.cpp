#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <span>
#include <string_view>

#include "estimate/background.hpp"
#include "estimate/statistics.hpp"
#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "grid/surface.hpp"
#include "image/driver.hpp"
#include "isopleth/error.hpp"
#include "malaria/cells.hpp"
#include "malaria/infection.hpp"
#include "malaria/smear.hpp"

namespace isopleth::smear {
namespace {

constexpr PaddingTolerance padding_tolerance{0.015F, 0.002F};

/// The pixels that show the slide: not the black around an eyepiece's circle, the filled corners of
/// a turned picture, or the blurred rim of either.
Mask find_field_of_view(const Colors& colors) {
  Mask view(colors[green].shape(), 1);
  leave_out_padding(colors, view, padding_tolerance);
  // Shrinking first also takes the padding's blurred rim, which would wall in a black surround.
  view = eroded(view, {0, 1, 1}, one_thread);
  return eroded(without_black_surround(colors, view), {0, 1, 1}, one_thread);
}

/// The light that passes the bare slide. Dividing by it undoes vignetting and white balance.
struct Lighting {
  std::vector<Surface> background;
  /// The shares of green light that the bare slide and the cells absorb.
  TwoClasses absorbed;
};

// Pixels this far from the slide's class toward the cells' are partly cell.
constexpr float bare_limit = 0.3F;

// Nuclei and dirt are few but dark, and would take the cells' class for themselves, so the darkest
// pixels are capped. In a nearly empty field, though, those are the cells.
float darkest_cell(const std::vector<float>& absorbed) {
  constexpr float most_times_a_cell = 6;
  const float common = quantile(absorbed, 0.96);
  const float rare = quantile(absorbed, 0.998);
  return rare > most_times_a_cell * common ? rare : common;
}

/// The share of the background's light that each pixel absorbs; 0 outside the view.
Grid<float> absorption(const Grid<float>& plane, const Surface& background, const Mask& view) {
  Grid<float> result = evaluate_surface(background, plane.shape(), one_thread);
  float* light = result.data();
  const float* seen = plane.data();
  const std::uint8_t* inside = view.data();
  for (std::size_t i = 0, size = result.size(); i < size; ++i) {
    const float absorbed = std::min(std::max(1 - seen[i] / light[i], -1.0F), 1.0F);
    light[i] = ((inside[i] != 0) & (light[i] > 0)) ? absorbed : 0;
  }
  return result;
}

/// Alternates between clustering the pixels into slide and cells, and fitting the slide's.
Lighting measure_lighting(const Colors& colors, const Mask& view, std::string_view method) {
  Lighting lighting;
  const auto find_slide = [&](const Grid<float>& greens, const Surface& light, const Mask& inside) {
    const Grid<float> absorbed = absorption(greens, light, inside);
    const std::vector<float> values = values_inside(absorbed, inside);
    lighting.absorbed = split_in_two(values, darkest_cell(values), method);
    const float limit = lighting.absorbed.between(bare_limit);
    return mask_where(inside.shape(),
                      [&](std::size_t i) { return inside[i] != 0 && absorbed[i] <= limit; });
  };
  lighting.background = fit_background(colors, green, view, find_slide);
  return lighting;
}

/// The absorbed green light, scaled so that the slide is 0 and a typical cell 1.
Grid<float> cell_opacity(const Grid<float>& green_plane, const Lighting& lighting,
                         const Mask& view) {
  Grid<float> opacity = absorption(green_plane, lighting.background[green], view);
  const TwoClasses classes = lighting.absorbed;
  for (float& value : opacity) value = (value - classes.low) / classes.gap();
  return opacity;
}

/// Where the cells of a field are, before any is judged.
struct FieldLayout {
  /// On a reduced grid.
  Mask view;
  Lighting lighting;
  SeparatedCells cells;
};

constexpr double first_overview_pixels = 200'000;
// In the overview. Smaller circles are not measured well.
constexpr double least_measured_radius = 5;
constexpr double overview_sigma = 0.9;
constexpr float least_contrast = 0.03F;
constexpr float least_explained = 0.7F;
constexpr float least_roundness = 0.24F;

bool looks_like_cells(const SeparatedCells& cells) {
  std::vector<float> roundness;
  roundness.reserve(cells.outlines.size());
  for (const CellOutline& outline : cells.outlines) roundness.push_back(outline.roundness);
  return cells.explained >= least_explained && median(std::move(roundness)) >= least_roundness;
}

/// Throws Error if the image shows no field of separate round cells, or too few of them.
FieldLayout locate_cells(const Colors& colors, std::string_view method,
                         const Execution& execution) {
  const Shape& shape = colors[green].shape();
  // A wide field of small cells shows nothing in the first overview, and gets a finer one.
  for (double scale = std::sqrt(first_overview_pixels / static_cast<double>(shape.pixels()));;
       scale *= 3) {
    const bool finest = scale >= 1;
    scale = std::min(scale, 1.0);
    const Colors overview = resample_colors(colors, scaled_shape(shape, scale), execution);
    FieldLayout field{find_field_of_view(overview)};
    field.lighting = measure_lighting(overview, field.view, method);
    if (!(field.lighting.absorbed.gap() >= least_contrast)) {
      if (!finest) continue;
      refuse_as_no_field("it is blank, with no cells darker than their background");
    }
    const Grid<float> opacity = cell_opacity(overview[green], field.lighting, field.view);
    const double measured =
        common_radius(find_edges(opacity, field.view, overview_sigma), opacity.shape());
    const double radius = measured / scale;
    if (measured >= least_measured_radius) {
      const Shape outlined = scaled_shape(shape, outline_radius / radius);
      const Mask view = resample_nearest(field.view, outlined);
      field.cells = separate_cells(
          cell_opacity(resample(colors[green], outlined, execution), field.lighting, view), view,
          field.lighting.absorbed.gap());
      if (looks_like_cells(field.cells)) {
        require_enough_cells(field.cells.outlines.size());
        if (radius >= least_useful_radius) return field;
        throw Error(fmt::format(
            "the cells are {:.0f} pixels wide, too small to show parasites; {:.0f} are needed",
            2 * radius, 2 * least_useful_radius));
      }
    }
    if (finest)
      refuse_as_no_field("it shows no field of round cells of one size on a light background");
  }
}

/// One cell with a margin, on a grid over the same field as that of the outlines.
struct CellPatch {
  Box box;
  /// As large as the box. The outline is smoothed, so that it shows no steps when enlarged.
  Mask inside;
};

constexpr std::int64_t patch_margin = 3;
constexpr double outline_smoothing = 0.8;

template <class Label>
Image paint_patches(std::span<const CellPatch> patches, const Shape& shape) {
  Grid<Label> labels(shape, 0);
  Label label = 0;
  for (const auto& [box, inside] : patches) {
    ++label;
    for (std::int64_t y = 0; y < box.height; ++y) {
      Label* row = labels.row(box.y + y) + box.x;
      std::transform(row, row + box.width, inside.row(y), row,
                     [label](Label old, std::uint8_t own) { return own != 0 ? label : old; });
    }
  }
  return labels.image();
}

CellPatch patch_of(const SeparatedCells& cells, std::size_t index, const Shape& shape) {
  const Shape& from = cells.labels.shape();
  const Box small = cells.outlines[index].box.grown(patch_margin, from);
  const auto row = [&](std::int64_t y) {
    return (y * shape.height + from.height / 2) / from.height;
  };
  const auto column = [&](std::int64_t x) {
    return (x * shape.width + from.width / 2) / from.width;
  };
  const Box box{.y = row(small.y),
                .x = column(small.x),
                .height = row(small.y + small.height) - row(small.y),
                .width = column(small.x + small.width) - column(small.x)};
  const Grid<std::uint32_t> labels = cut_out(cells.labels, small);
  const Grid<float> own =
      grid_of(labels.shape(), [&](std::size_t i) { return labels[i] == index + 1 ? 1.0F : 0.0F; });
  const Grid<float> smooth = resample(gaussian_blur(own, outline_smoothing, one_thread),
                                      {.height = box.height, .width = box.width}, one_thread);
  const float* share = smooth.data();
  return {box, mask_where(smooth.shape(), [share](std::size_t i) { return share[i] > 0.5F; })};
}

/// An image of this shape with n on the cell `order[n - 1]`.
Image paint_cells(const SeparatedCells& cells, std::span<const std::size_t> order,
                  const Shape& shape, const Execution& execution) {
  std::vector<CellPatch> patches(order.size());
  for_ranges(std::ssize(order), shape.pixels() / std::ssize(order), execution,
             [&](std::int64_t first, std::int64_t last) {
               for (std::int64_t i = first; i < last; ++i)
                 patches[i] = patch_of(cells, order[i], shape);
             });
  return order.size() <= std::numeric_limits<std::uint16_t>::max()
             ? paint_patches<std::uint16_t>(patches, shape)
             : paint_patches<std::uint32_t>(patches, shape);
}

std::vector<CellFeatures> features_of_cells(const Colors& colors, const FieldLayout& field,
                                            const Execution& execution) {
  const SeparatedCells& cells = field.cells;
  const Shape shape = scaled_shape(cells.labels.shape(), detail_radius / outline_radius);
  const Mask view = resample_nearest(field.view, shape);
  Colors absorbed = resample_colors(colors, shape, execution);
  for (const int c : {red, green, blue})
    absorbed[c] = absorption(absorbed[c], field.lighting.background[c], view);
  const Mask in_cells =
      mask_where(cells.labels.shape(), [&](std::size_t i) { return cells.labels[i] != 0; });
  const float ink_level = ink_level_of(cell_color(absorbed, resample_nearest(in_cells, shape)));

  // A cell takes about as long as a plain pass over this many pixels.
  constexpr std::int64_t work_per_cell = 16'000;
  std::vector<CellFeatures> features(cells.outlines.size());
  for_ranges(std::ssize(features), work_per_cell, execution,
             [&](std::int64_t first, std::int64_t last) {
               for (std::int64_t i = first; i < last; ++i) {
                 const auto [box, inside] = patch_of(cells, i, shape);
                 const Colors part{cut_out(absorbed[red], box), cut_out(absorbed[green], box),
                                   cut_out(absorbed[blue], box)};
                 features[i] = measure_features(part, inside, ink_level);
               }
             });
  return features;
}

}  // namespace

Smear examine_field(const Colors& colors, std::string_view method, const Execution& execution) {
  const FieldLayout field = locate_cells(colors, method, execution);
  end_pass(execution);
  const std::vector<std::optional<float>> scores =
      score_cells(features_of_cells(colors, field, execution));
  end_pass(execution);

  const std::vector<CellOutline>& outlines = field.cells.outlines;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i]) order.push_back(i);
  }
  require_enough_cells(order.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return outlines[i].y; });

  const Shape& shape = colors[green].shape();
  Smear smear{.set_aside = std::ssize(scores) - std::ssize(order),
              .labels = paint_cells(field.cells, order, shape, execution)};
  const double scale_x =
      static_cast<double>(shape.width) / static_cast<double>(field.cells.labels.width());
  const double scale_y =
      static_cast<double>(shape.height) / static_cast<double>(field.cells.labels.height());
  for (const std::size_t i : order) {
    smear.cells.push_back(
        {.x = (outlines[i].x + 0.5) * scale_x - 0.5,
         .y = (outlines[i].y + 0.5) * scale_y - 0.5,
         .radius = std::sqrt(outlines[i].area * scale_x * scale_y / std::numbers::pi),
         .score = scores[i].value_or(0)});
  }
  return smear;
}

}  // namespace isopleth::smear
