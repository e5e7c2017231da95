#include "malaria/infection.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "image/driver.hpp"
#include "image/math.hpp"

namespace isopleth::smear {
namespace {

struct Baseline {
  float middle;
  float deviation;
};

/// One feature among a field's cells. The fewer they are, the more it is that of a usual field.
Baseline baseline_of(std::span<const Features> cells, std::size_t feature, const Weights& weights) {
  const auto others = static_cast<float>(cells.size() - 1);
  const float trust = others / (others + parameters.prior_cells);
  std::vector<float> values;
  for (const Features& cell : cells) values.push_back(cell[feature]);
  const float own = median(values);
  const float spread = deviations_per_median * median_deviation(std::move(values), own);
  // The usual deviation keeps a very even field from making much of a small difference.
  const float usual = weights.deviations[feature];
  return {trust * own + (1 - trust) * weights.medians[feature],
          std::sqrt(spread * spread + usual * usual)};
}

/// How far each cell exceeds the baseline: the inverse hyperbolic sine of its z-score.
std::vector<Features> standardize(std::vector<Features> cells, const Weights& weights) {
  for (std::size_t k = 0; k < compared_features; ++k) {
    const auto [middle, deviation] = baseline_of(cells, k, weights);
    for (Features& cell : cells) {
      const double z = std::max(cell[k] - middle, 0.0F) / deviation / parameters.linear_z;
      cell[k] = static_cast<float>(math::log(z + std::sqrt(z * z + 1)));
    }
  }
  return cells;
}

struct Verdict {
  /// `healthy`, `white_cell`, `debris`, or `ring` for any infected cell.
  Kind kind = healthy;
  Stage stage = Stage::none;
  double score = 0;
};

Verdict verdict_on(const Features& cell, const Weights& weights, bool cropped) {
  std::array<double, kind_count> odds{};
  for (std::size_t k = 0; k < kind_count; ++k) {
    odds[k] = math::exp(std::inner_product(cell.begin(), cell.end(), weights.slopes[k].begin(),
                                           double{weights.intercepts[k]}));
  }
  const double later = odds[compact] + odds[stippled];
  const double infected =
      cropped ? odds[lone]
              : (odds[ring] + later) / (odds[healthy] + odds[white_cell] + odds[debris]);
  // The fourth root keeps scores between about 0.1 and 10.
  const double score = std::sqrt(std::sqrt(infected));
  if (score >= 1) return {ring, odds[ring] > later ? Stage::ring : Stage::later, score};
  if (cropped) return {.score = score};
  return {
      std::ranges::max({healthy, white_cell, debris}, {}, [&](Kind kind) { return odds[kind]; }),
      Stage::none, score};
}

/// White cells and swollen cells are larger than the rest, so they may have been cut into parts.
std::vector<Verdict> join_parts(SeparatedCells& cells, const std::vector<Verdict>& verdicts) {
  const std::vector<std::uint32_t> numbers = join_cells(cells, [&](const Neighbors& parts) {
    const Verdict& first = verdicts[parts.first];
    const Verdict& second = verdicts[parts.second];
    if (first.kind == white_cell && second.kind == white_cell) return true;
    // Two whole cells touch along less than a radius.
    return first.stage == Stage::later && second.stage == Stage::later &&
           static_cast<float>(parts.border.size()) > parameters.shared_border * outline_radius &&
           parts.together.size < (parameters.swollen_area + 1) * disc_area;
  });
  std::vector<Verdict> joined(cells.outlines.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (verdicts[i].score >= joined[numbers[i] - 1].score) joined[numbers[i] - 1] = verdicts[i];
  }
  return joined;
}

RedCell place_in_image(const SeparatedCells& cells, std::size_t index, const Shape& shape) {
  const double scale_x =
      static_cast<double>(shape.width) / static_cast<double>(cells.labels.width());
  const double scale_y =
      static_cast<double>(shape.height) / static_cast<double>(cells.labels.height());
  const Moments& moments = cells.outlines[index].moments;
  return {.x = (moments.mean_x() + 0.5) * scale_x - 0.5,
          .y = (moments.mean_y() + 0.5) * scale_y - 0.5,
          .radius = std::sqrt(moments.size * scale_x * scale_y / std::numbers::pi)};
}

/// A cell and its parasite, if it has one, in a box of the image.
struct CellMasks {
  Box box;
  Mask cell;
  Mask parasite;
};

template <class Label>
Image paint_masks(std::span<const CellMasks> all_masks, Mask CellMasks::*part, const Shape& shape) {
  Grid<Label> labels(shape, 0);
  Label label = 0;
  for (const CellMasks& masks : all_masks) {
    ++label;
    const Mask& inside = masks.*part;
    if (inside.empty()) continue;
    for (std::int64_t y = 0; y < inside.height(); ++y) {
      Label* row = labels.row(masks.box.y + y) + masks.box.x;
      std::transform(row, row + inside.width(), inside.row(y), row,
                     [label](Label old, std::uint8_t own) { return own != 0 ? label : old; });
    }
  }
  return labels.image();
}

/// Gives the smear its labels and its parasites. Its cell n is the specimen's `order[n]`.
void draw_cells(Smear& smear, const SeparatedCells& cells, const FeatureMeter& meter,
                float usual_grain, std::span<const std::size_t> order, const Shape& shape,
                const Execution& execution) {
  std::vector<CellMasks> all_masks(order.size());
  const auto draw = [&](std::size_t n) {
    const CellPatch patch = patch_of(cells, order[n], shape);
    CellMasks& masks = all_masks[n] = {patch.box, pixels_above(patch.cover, 0.5F)};
    if (!smear.cells[n].infected) return;
    const float most_grain =
        smear.cells[n].stage == Stage::later ? parameters.parasite_grain * usual_grain : HUGE_VALF;
    const Grid<float> cover =
        resample(meter.parasite_of(order[n], most_grain), patch.cover.shape(), one_thread);
    masks.parasite = mask_where(
        cover.shape(), [&](std::size_t i) { return masks.cell[i] != 0 && cover[i] > 0.5F; });
    fill_holes(masks.parasite, INT64_MAX, one_thread);
    smear.cells[n].parasite_share =
        static_cast<double>(std::ranges::count(masks.parasite, 1)) /
        std::max(static_cast<double>(std::ranges::count(masks.cell, 1)), 1.0);
  };
  for_ranges(std::ssize(order), shape.pixels() / (std::ssize(order) + 1), execution,
             [&](std::int64_t first, std::int64_t last) {
               for (std::int64_t n = first; n < last; ++n) draw(n);
             });
  const auto paint = order.size() <= std::numeric_limits<std::uint16_t>::max()
                         ? paint_masks<std::uint16_t>
                         : paint_masks<std::uint32_t>;
  smear.labels = paint(all_masks, &CellMasks::cell, shape);
  smear.parasites = paint(all_masks, &CellMasks::parasite, shape);
}

}  // namespace

Examination judge_cells(Specimen specimen, const Shape& shape, const MalariaOptions& options,
                        const Weights& weights, const Execution& execution) {
  // A cell takes about as long as a plain pass over this many pixels.
  constexpr std::int64_t work_per_cell = 16'000;
  const FeatureMeter meter(specimen, options.method, execution);
  SeparatedCells& cells = specimen.cells;
  Examination result{.smear = {.notices = std::move(specimen.notices)}};
  result.measured.resize(cells.outlines.size());
  for_ranges(std::ssize(cells.outlines), work_per_cell, execution,
             [&](std::int64_t first, std::int64_t last) {
               for (std::int64_t i = first; i < last; ++i) result.measured[i] = meter.measure(i);
             });
  end_pass(execution);

  const std::vector<Features> standardized = standardize(result.measured, weights);
  std::vector<Verdict> verdicts;
  for (std::size_t i = 0; i < cells.outlines.size(); ++i) {
    result.objects.push_back(place_in_image(cells, i, shape));
    verdicts.push_back(verdict_on(standardized[i], weights, options.cropped));
  }
  verdicts = join_parts(cells, verdicts);

  Smear& smear = result.smear;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i].kind < white_cell)
      order.push_back(i);
    else
      smear.uncounted.emplace_back(place_in_image(cells, i, shape)).score = verdicts[i].score;
    if (verdicts[i].kind == white_cell) ++smear.white_cells;
  }
  smear.set_aside = std::ssize(smear.uncounted);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t i) { return cells.outlines[i].moments.mean_y(); });
  for (const std::size_t i : order) {
    RedCell& cell = smear.cells.emplace_back(place_in_image(cells, i, shape));
    cell.score = verdicts[i].score;
    cell.stage = verdicts[i].stage;
    cell.infected = cell.stage != Stage::none;
    smear.count += {1, cell.infected ? 1 : 0};
  }
  draw_cells(smear, cells, meter, baseline_of(result.measured, grain, weights).middle, order, shape,
             execution);
  return result;
}

}  // namespace isopleth::smear
