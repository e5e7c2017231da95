#include <fmt/core.h>

#include <cmath>
#include <string_view>

#include "estimate/background.hpp"
#include "estimate/statistics.hpp"
#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "grid/surface.hpp"
#include "isopleth/error.hpp"
#include "malaria/cells.hpp"
#include "malaria/smear.hpp"
#include "system/memory.hpp"

namespace isopleth::smear {
namespace {

/// Pixels that are left out are black. Around the field that puts them outside the view, but within
/// it they would pass for pigment or cells. So these holes get colors that run from one side to the
/// other. Returns 1 on them and 0 elsewhere, or nothing if there are none.
Grid<float> bridge_holes(Colors& colors, const Mask& valid, const Execution& execution) {
  const Runs holes = valid.empty() ? Runs() : find_holes(valid, execution);
  if (holes.all.empty()) return {};
  Grid<float> on_holes(valid.shape(), 0);
  for (std::int64_t y = 0; y < holes.rows(); ++y) {
    for (const Run& run : holes.row(y)) {
      std::fill(on_holes.row(y) + run.begin, on_holes.row(y) + run.end, 1);
      for (Grid<float>& plane : colors) {
        float* row = plane.row(y);
        const float step =
            (row[run.end] - row[run.begin - 1]) / static_cast<float>(run.end - run.begin + 1);
        for (std::int32_t x = run.begin; x < run.end; ++x) row[x] = row[x - 1] + step;
      }
    }
  }
  return on_holes;
}

/// The pixels that show the slide: not the black around an eyepiece's circle, the filled corners of
/// a turned picture, the blurred rim of either, or the wide ones among the `holes`.
Mask find_field_of_view(const Colors& colors, const Grid<float>& holes) {
  Mask view(colors[green].shape(), 1);
  leave_out_padding(colors, view, parameters.padding_tolerance);
  // Shrinking first also takes the padding's blurred rim, which would wall in a black surround.
  view = eroded(view, {0, 1, 1}, one_thread);
  view = without_black_surround(colors, view);
  if (!holes.empty()) {
    // Lone pixels, such as saturated ones, must not cost a cell its place in the count.
    const Mask wide = eroded(pixels_above(resample(holes, view.shape(), one_thread), 0.5F),
                             {0, 1, 1}, one_thread);
    const Mask apart = eroded(mask_where(view.shape(), [&](std::size_t i) { return wide[i] == 0; }),
                              {0, 1, 1}, one_thread);
    view = mask_where(view.shape(), [&](std::size_t i) { return view[i] != 0 && apart[i] != 0; });
  }
  return eroded(view, {0, 1, 1}, one_thread);
}

/// The light that passes the bare slide. Dividing by it undoes vignetting and white balance.
struct Lighting {
  std::vector<Surface> background;
  /// The shares of green light that the bare slide and the cells absorb.
  TwoClasses absorbed;
};

// Nuclei and dirt are few but dark, and would take the cells' class for themselves, so the darkest
// pixels are capped. In a nearly empty field, though, those are the cells.
float darkest_cell(const std::vector<float>& absorbed) {
  const float common = quantile(absorbed, parameters.dark_quantile);
  const float rare = quantile(absorbed, parameters.darkest_quantile);
  return rare > parameters.most_times_a_cell * common ? rare : common;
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
    const float limit = lighting.absorbed.between(parameters.bare_limit);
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

bool looks_like_cells(const SeparatedCells& cells) {
  std::vector<float> roundness;
  roundness.reserve(cells.outlines.size());
  for (const CellOutline& outline : cells.outlines) roundness.push_back(outline.roundness);
  const auto count = static_cast<float>(std::max<std::size_t>(roundness.size(), 1));
  return cells.explained >= parameters.least_explained + parameters.chance / std::sqrt(count) &&
         quantile(std::move(roundness), parameters.roundness_quantile) >=
             parameters.least_roundness + parameters.chance / count;
}

/// Between a thin smear's cells lies bare glass. A thick smear's mottling can pass for cells.
bool has_bare_ground(const Grid<float>& opacity, const Mask& view) {
  constexpr std::size_t step = 3;
  const Grid<float> smooth = gaussian_blur(opacity, parameters.overview_sigma, one_thread);
  const Mask ground = eroded(
      mask_where(
          view.shape(),
          [&](std::size_t i) { return view[i] != 0 && opacity[i] < parameters.least_opacity; }),
      {0, 1, 1}, one_thread);
  std::vector<float> changes;
  for (std::size_t i = step; i < ground.size(); i += step) {
    if (ground[i] != 0 && ground[i - step] != 0)
      changes.push_back(std::abs(smooth[i] - smooth[i - step]));
  }
  return median(std::move(changes)) <= parameters.most_ground_texture;
}

/// In a thick smear the red cells are dissolved. What is left are the violet nuclei of white cells,
/// far apart, among many more specks: platelets, parasites and remains.
void refuse_thick_smear(const Colors& overview, const FieldLayout& field, const Mask& opaque) {
  const auto covered = static_cast<float>(std::ranges::count(opaque, 1));
  if (covered >
      parameters.thick_smear_cover * static_cast<float>(std::ranges::count(field.view, 1)))
    return;
  const auto absorbed = [&](int c) {
    return median(
        values_inside(absorption(overview[c], field.lighting.background[c], field.view), opaque));
  };
  if (std::min(absorbed(red), absorbed(green)) <= absorbed(blue)) return;

  Runs parts = runs_of(opaque, true, one_thread);
  connect_runs(parts, Connectivity::corners, one_thread);
  const std::vector<std::int64_t> areas = label_sizes(parts);
  // Weighted by area, so that the specks hardly count.
  double nucleus = 0;
  for (const std::int64_t area : areas) nucleus += static_cast<double>(area * area) / covered;
  const auto specks = std::ranges::count_if(areas, [&](std::int64_t area) {
    return area > 1 && static_cast<double>(area) < parameters.speck_area * nucleus;
  });
  if (static_cast<double>(specks) > parameters.thick_smear_specks * covered / nucleus)
    refuse_as_no_smear(
        "it looks like a thick smear, with nuclei and specks but no red cells to count");
}

// Cells are enlarged to be examined, so a field of small ones takes the most memory.
void require_room(const Shape& image, double radius) {
  constexpr double detail_size = 23;
  const double zoom = detail_radius / std::max<double>(radius, parameters.least_radius);
  check_fits_memory(
      static_cast<double>(image.pixels()) * (3 * sizeof(float) + detail_size * zoom * zoom),
      fmt::format("cells, which are {:.0f} pixels wide,", 2 * radius));
}

/// Throws Error if the image shows no field of round cells.
FieldLayout locate_cells(const Colors& colors, const Grid<float>& holes, std::string_view method,
                         const Execution& execution) {
  const Shape& shape = colors[green].shape();
  // A wide field of small cells shows nothing in the first overview, and gets a finer one.
  for (double scale =
           std::sqrt(parameters.first_overview_pixels / static_cast<double>(shape.pixels()));
       ; scale *= parameters.overview_growth) {
    const bool finest = scale >= 1;
    scale = std::min(scale, 1.0);
    const Colors overview = resample_colors(colors, scaled_shape(shape, scale), execution);
    FieldLayout field{find_field_of_view(overview, holes)};
    field.lighting = measure_lighting(overview, field.view, method);
    if (!(field.lighting.absorbed.gap() >= parameters.least_contrast)) {
      if (!finest) continue;
      refuse_as_no_field("it is blank, with no cells darker than their background");
    }
    const Grid<float> opacity = cell_opacity(overview[green], field.lighting, field.view);
    refuse_thick_smear(overview, field, pixels_above(opacity, parameters.least_opacity));
    const double measured =
        common_radius(find_edges(opacity, field.view, parameters.overview_sigma), opacity.shape());
    const double radius = measured / scale;
    if (measured >= parameters.least_measured_radius) {
      require_room(shape, radius);
      const Shape outlined = scaled_shape(shape, outline_radius / radius);
      const Mask view = resample_nearest(field.view, outlined);
      const Grid<float> scaled =
          cell_opacity(resample(colors[green], outlined, execution), field.lighting, view);
      field.cells = separate_cells(scaled, view, field.lighting.absorbed.gap());
      if (looks_like_cells(field.cells) && has_bare_ground(scaled, view)) {
        if (radius >= parameters.least_radius) return field;
        throw Error(fmt::format(
            "the cells are {:.0f} pixels wide, too small to show parasites; {:.0f} are needed",
            2 * radius, 2 * parameters.least_radius));
      }
    }
    if (!finest) continue;
    // Where a thick smear's ground is mottled, that was taken for the cells, and nuclei are darker.
    const float darkest = quantile(lattice_values(opacity, field.view, image_sample_size),
                                   parameters.darkest_quantile);
    refuse_thick_smear(overview, field,
                       pixels_above(opacity, darkest / parameters.nucleus_over_ground));
    refuse_as_no_field("it shows no field of round cells of one size on a light background");
  }
}

/// What the cells' outlines are like, where rows of pixels cross them.
struct Crossings {
  /// The share of the contrast with the slide that lies within two pixels of the detail grid.
  float sharpness;
  /// The share of the crossings that lead into another cell.
  float contact;
};

Crossings cross_outlines(const Specimen& specimen) {
  constexpr std::int64_t reach = 3;
  const Grid<std::uint32_t>& labels = specimen.cells.labels;
  std::vector<float> sharpness;
  float touching = 0;
  for (std::int64_t y = 0; y < labels.height(); ++y) {
    const std::uint32_t* row = labels.row(y);
    for (std::int64_t x = reach; x + reach <= labels.width(); ++x) {
      if (row[x - 1] == row[x]) continue;
      if (row[x - 1] != 0 && row[x] != 0) {
        touching += 2;
        continue;
      }
      const std::span across(specimen.absorbed[green].row(2 * y) + 2 * (x - reach), 4 * reach);
      float steepest = 0;
      for (std::size_t i = 2; i < across.size(); ++i)
        steepest = std::max(steepest, std::abs(across[i] - across[i - 2]));
      const auto [least, most] = std::ranges::minmax(across);
      sharpness.push_back(most > least ? steepest / (most - least) : 0);
    }
  }
  return {quantile(sharpness, parameters.sharpness_quantile),
          touching / (touching + static_cast<float>(sharpness.size()))};
}

std::vector<std::string> notices_of(const Specimen& specimen, float green_absorbed) {
  const Crossings crossings = cross_outlines(specimen);
  std::vector<std::string> notices;
  if (crossings.sharpness < parameters.least_sharpness)
    notices.emplace_back("the field is blurred, so rings may be missed; focus, or magnify more");
  if (green_absorbed > parameters.overstained)
    notices.emplace_back("the cells are overstained, so parasites in them may be missed");
  if (crossings.contact > parameters.most_contact ||
      specimen.cells.explained < parameters.well_explained) {
    notices.emplace_back(
        "the field is too thick: cells overlap or lose their shape, so their count is rough; move "
        "to a thinner part");
  }
  return notices;
}

}  // namespace

Specimen find_field(Colors colors, const Mask& valid, std::string_view method,
                    const Execution& execution) {
  const Grid<float> holes = bridge_holes(colors, valid, execution);
  FieldLayout field = locate_cells(colors, holes, method, execution);
  const Shape shape = scaled_shape(field.cells.labels.shape(), detail_radius / outline_radius);
  const Mask view = resample_nearest(field.view, shape);
  Specimen specimen{std::move(field.cells)};
  for_ranges(3, shape.pixels(), execution, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t c = first; c < last; ++c) {
      specimen.absorbed[c] =
          absorption(resample(colors[c], shape, one_thread), field.lighting.background[c], view);
    }
  });
  const Grid<std::uint32_t>& labels = specimen.cells.labels;
  const Mask in_cells = mask_where(labels.shape(), [&](std::size_t i) { return labels[i] != 0; });
  const std::array color = cell_color(specimen.absorbed, resample_nearest(in_cells, shape));
  specimen.notices = notices_of(specimen, color[green]);
  return specimen;
}

}  // namespace isopleth::smear
