#include "malaria/survey.hpp"

#include <fmt/core.h>

#include <cmath>

#include "grid/separable.hpp"
#include "isopleth/error.hpp"
#include "malaria/circles.hpp"
#include "malaria/field_of_view.hpp"
#include "malaria/refusals.hpp"

namespace isopleth::smear {
namespace {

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

}  // namespace

FieldSurvey survey_field(const Colors& colors, std::string_view method,
                         const Execution& execution) {
  const Shape& shape = colors[green].shape();
  // A wide field of small cells shows nothing in the first overview, and gets a finer one.
  for (double scale = std::sqrt(first_overview_pixels / static_cast<double>(shape.pixels()));;
       scale *= 3) {
    const bool finest = scale >= 1;
    scale = std::min(scale, 1.0);
    const Colors overview = resample_colors(colors, scaled_shape(shape, scale), execution);
    FieldSurvey survey{find_field_of_view(overview)};
    survey.lighting = measure_lighting(overview, survey.view, method);
    if (!(survey.lighting.absorbed.gap() >= least_contrast)) {
      if (!finest) continue;
      refuse_as_no_field("it is blank, with no cells darker than their background");
    }
    const Grid<float> opacity = cell_opacity(overview[green], survey.lighting, survey.view);
    const double measured =
        common_radius(find_edges(opacity, survey.view, overview_sigma), opacity.shape());
    const double radius = measured / scale;
    if (measured >= least_measured_radius) {
      const Shape outlined = scaled_shape(shape, outline_radius / radius);
      const Mask view = resample_nearest(survey.view, outlined);
      survey.cells = separate_cells(
          cell_opacity(resample(colors[green], outlined, execution), survey.lighting, view), view,
          survey.lighting.absorbed.gap());
      if (looks_like_cells(survey.cells)) {
        require_enough_cells(survey.cells.outlines.size());
        if (radius >= least_useful_radius) return survey;
        throw Error(fmt::format(
            "the cells are {:.0f} pixels wide, too small to show parasites; {:.0f} are needed",
            2 * radius, 2 * least_useful_radius));
      }
    }
    if (finest)
      refuse_as_no_field("it shows no field of round cells of one size on a light background");
  }
}

}  // namespace isopleth::smear
