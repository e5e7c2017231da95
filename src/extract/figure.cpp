// Joins the evidence of color classes with that of a closed edge.

#include <numeric>

#include "extract/model.hpp"
#include "grid/components.hpp"
#include "grid/separable.hpp"
#include "image/math.hpp"

namespace isopleth::cutout {
namespace {

constexpr float negligible = 1e-9F;

// The length of the gradient, from central differences.
Grid<float> slopes_of(const Grid<float>& grid) {
  Grid<float> slopes(grid.shape(), 0);
  const Index sides = sides_of(grid.shape());
  const Index strides{sides[1] * sides[2], sides[2], 1};
  for (int axis = 0; axis < 3; ++axis) {
    const std::size_t step = strides[axis];
    const std::size_t span = step * sides[axis];
    for (std::size_t first = 0; first < grid.size(); first += span) {
      const float* in = grid.data() + first;
      float* out = slopes.data() + first;
      for (std::size_t i = step; i < span - step; ++i)
        out[i] += (in[i + step] - in[i - step]) * (in[i + step] - in[i - step]);
    }
  }
  for (float& slope : slopes) slope = std::sqrt(slope);
  return slopes;
}

float weighted_mean(const Grid<float>& values, const Grid<float>& weights) {
  float sum = 0;
  float total = negligible;
  for (std::size_t i = 0; i < values.size(); ++i) {
    sum += weights[i] * values[i];
    total += weights[i];
  }
  return sum / total;
}

// 1 if the values are all the same, and less the more of them are near 0.
float evenness_of(Grid<float> values, const Grid<float>& weights) {
  const float mean = weighted_mean(values, weights);
  for (float& value : values) value = std::sqrt(value);
  const float root = weighted_mean(values, weights);
  return root * root / (mean + negligible);
}

float clutter_around(const Mask& cells, const Grid<float>& contrast, const Mask& valid) {
  std::array<double, 2> sizes{negligible, negligible};
  std::array<double, 2> sums{};
  double squares = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!valid.empty() && valid[i] == 0) continue;
    ++sizes[cells[i]];
    sums[cells[i]] += contrast[i];
    squares += cells[i] == 0 ? contrast[i] * contrast[i] : 0;
  }
  const double ground = sums[0] / sizes[0];
  const double gap = sums[1] / sizes[1] - ground;
  const double variance = std::max(0.0, squares / sizes[0] - ground * ground);
  return static_cast<float>(
      math::log(parameters.least_clutter + variance / (gap * gap + negligible)));
}

}  // namespace

void keep_one_piece(Mask& mask, std::optional<std::size_t> at) {
  Runs runs = runs_of(mask, true, {.threads = 1});
  connect_runs(runs, Connectivity::corners, {.threads = 1});
  if (runs.count <= 1) return;
  const std::vector<std::int64_t> sizes = label_sizes(runs);
  auto kept =
      static_cast<std::uint32_t>(std::max_element(sizes.begin() + 1, sizes.end()) - sizes.begin());
  if (at && mask[*at] != 0) {
    const auto place = static_cast<std::int64_t>(*at);
    for (const Run& run : runs.row(place / mask.width())) {
      if (run.begin <= place % mask.width()) kept = run.label;
    }
  }
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    for (const Run& run : runs.row(row)) {
      if (run.label != kept) std::fill(mask.row(row) + run.begin, mask.row(row) + run.end, 0);
    }
  }
}

Figure find_figure(const View& view, const Grid<std::uint16_t>& classes,
                   const std::optional<Index>& point, int threads) {
  const BoxWeights& tuning = view.tuning.box;
  const Execution alone{.threads = 1};
  const Mask& valid = view.working.planes.valid;
  const merging::Appearance appearance(view.working.planes, alone);
  const Grid<float> contrast = contrast_field(view, appearance.colors);
  const EdgeEvidence edges = edge_evidence(view, contrast);
  const ClassEvidence colors = class_evidence(view, appearance, edges, classes, threads);
  Figure figure{Mask(view.shape(), 0), {edges.alignment, colors.separation}};
  if (edges.alignment == 0 && colors.separation == 0) return figure;

  const double blur = view.is_volume() ? parameters.volume_class_blur : parameters.image_class_blur;
  const Grid<float> by_edge =
      gaussian_blur(edges.chances, parameters.outline_doubt * view.radius(), alone);
  const Grid<float> by_class = gaussian_blur(colors.by_class, blur, alone);
  const Grid<float> by_contrast = gaussian_blur(contrast, blur, alone);
  Grid<float> by_part = gaussian_blur_within(colors.by_part, valid, {blur, blur, blur}, alone);
  std::ranges::transform(by_part, view.inside, by_part.begin(),
                         [](float chance, int inside) { return inside != 0 ? chance : 0; });

  // Classes cut a soft or cluttered edge at random, where a smooth closed outline still finds it.
  const Grid<float> slopes = slopes_of(contrast);
  const Grid<float> border = slopes_of(by_part);
  const float steepness = weighted_mean(slopes, border) + negligible;
  const auto steeper_than = [&](float slope) {
    return rough_log(steepness / (slope + negligible));
  };
  Grid<float> soft_slopes =
      slopes_of(gaussian_blur(contrast, parameters.softness_scale * view.radius(), alone));
  const float sharpness = steeper_than(weighted_mean(soft_slopes, border));
  const float prominence = steeper_than(std::accumulate(slopes.begin(), slopes.end(), 0.0F) /
                                        static_cast<float>(slopes.size()));
  const auto trust = static_cast<float>(
      1 / (1 + math::exp(-tuning.trust_bias - tuning.trust_sharpness * sharpness -
                         tuning.trust_prominence * prominence)));

  Grid<float> votes(view.shape());
  float best = -HUGE_VALF;
  float both = 0;
  float either = negligible;
  for (std::size_t i = 0; i < votes.size(); ++i) {
    const float side = by_contrast[i] / std::sqrt(1 + by_contrast[i] * by_contrast[i]);
    const float of_classes = 2 * by_part[i] - 1 + tuning.cell_weight * (2 * by_class[i] - 1) +
                             tuning.contrast_weight * side + tuning.class_bias;
    votes[i] = trust * of_classes + (1 - trust) * (2 * by_edge[i] - 1 + tuning.edge_bias);
    if (view.inside[i] != 0) best = std::max(best, votes[i]);
    both += std::min(by_edge[i], by_part[i]);
    either += std::max(by_edge[i], by_part[i]);
  }
  // The mark says that there is an object, so where nothing is likely, the likeliest is taken.
  const float least = std::min(0.0F, best - parameters.likeliest_margin);
  for (std::size_t i = 0; i < votes.size(); ++i)
    figure.cells[i] = votes[i] > least ? view.inside[i] : 0;
  fill_holes(figure.cells, INT64_MAX, alone);
  if (point) keep_one_piece(figure.cells, view.cell_of(*point));

  Salience& salience = figure.salience;
  salience.trust = trust;
  salience.agreement = both / either;
  salience.clutter = clutter_around(figure.cells, by_contrast, valid);
  std::ranges::copy(figure.cells, votes.begin());
  const Grid<float> outline = slopes_of(votes);
  salience.remoteness = weighted_mean(view.remoteness, outline);
  salience.closure = evenness_of(std::move(soft_slopes), outline);
  return figure;
}

}  // namespace isopleth::cutout
