#include "malaria/field.hpp"

#include <cmath>
#include <numbers>

#include "grid/separable.hpp"
#include "image/driver.hpp"
#include "malaria/cell_color.hpp"
#include "malaria/patches.hpp"
#include "malaria/refusals.hpp"
#include "malaria/survey.hpp"
#include "malaria/verdict.hpp"

namespace isopleth::smear {
namespace {

std::vector<Signs> signs_of_cells(const Colors& colors, const FieldSurvey& survey,
                                  const Execution& execution) {
  const SeparatedCells& cells = survey.cells;
  const Shape shape = scaled_shape(cells.labels.shape(), detail_radius / outline_radius);
  const Mask view = resample_nearest(survey.view, shape);
  Colors absorbed = resample_colors(colors, shape, execution);
  for (const int c : {red, green, blue})
    absorbed[c] = absorption(absorbed[c], survey.lighting.background[c], view);
  const Mask in_cells =
      mask_where(cells.labels.shape(), [&](std::size_t i) { return cells.labels[i] != 0; });
  const float ink_level = ink_level_of(cell_color(absorbed, resample_nearest(in_cells, shape)));

  // A cell takes about as long as a plain pass over this many pixels.
  constexpr std::int64_t work_per_cell = 16'000;
  std::vector<Signs> signs(cells.outlines.size());
  for_ranges(std::ssize(signs), work_per_cell, execution,
             [&](std::int64_t first, std::int64_t last) {
               for (std::int64_t i = first; i < last; ++i) {
                 const auto [box, inside] = patch_of(cells, i, shape);
                 const Colors part{cut_out(absorbed[red], box), cut_out(absorbed[green], box),
                                   cut_out(absorbed[blue], box)};
                 signs[i] = measure_signs(part, inside, ink_level);
               }
             });
  return signs;
}

}  // namespace

Smear examine_field(const Colors& colors, std::string_view method, const Execution& execution) {
  const FieldSurvey survey = survey_field(colors, method, execution);
  end_pass(execution);
  const std::vector<std::optional<float>> scores =
      score_cells(signs_of_cells(colors, survey, execution));
  end_pass(execution);

  const std::vector<CellOutline>& outlines = survey.cells.outlines;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i]) order.push_back(i);
  }
  require_enough_cells(order.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return outlines[i].y; });

  const Shape& shape = colors[green].shape();
  Smear smear{.set_aside = std::ssize(scores) - std::ssize(order),
              .labels = paint_cells(survey.cells, order, shape, execution)};
  const double scale_x =
      static_cast<double>(shape.width) / static_cast<double>(survey.cells.labels.width());
  const double scale_y =
      static_cast<double>(shape.height) / static_cast<double>(survey.cells.labels.height());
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
