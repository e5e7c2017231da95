#include "extract/figure.hpp"

#include <cmath>
#include <numeric>

#include "extract/class_evidence.hpp"
#include "extract/part_places.hpp"
#include "extract/tree_average.hpp"
#include "grid/separable.hpp"
#include "regions/feature_classes.hpp"

namespace isopleth {
namespace {

constexpr double figure_smoothing = 1;
constexpr int figure_classes = 64;
constexpr int figure_rounds = 3;
// Scores are about log odds of being the object. The place alone gives even odds at this
// remoteness.
constexpr float even_remoteness = 0.5F;
constexpr float place_weight = 2.5F;
constexpr float class_weight = 2;
constexpr float highest_score = 1.5F;
constexpr float lowest_score = -2;
constexpr float outside_score = -3.5F;
constexpr float score_sharpness = 2.5F;
constexpr float variance_tree_share = 0.4F;
constexpr double outline_sigma = 2;
constexpr float least_chance = 0.4F;
// An object whose middle has one lightness, such as a lesion, should keep to its colors. One with
// many, such as a car, needs the benefit of the doubt, and colors that count only nearby.
constexpr float plain_bias = -0.5F;
constexpr float varied_bias = 0.2F;
constexpr float varied_local_share = 0.5F;
// A strict second run counts if it separates clearly, and drops only what is like the background.
constexpr float strict_bias = -2;
constexpr float clear_separation = 0.7F;
constexpr float background_foreignness = 0.1F;
// The box's half side counts as this many standard deviations of color in the local classes.
constexpr float local_class_reach = 0.7F;

float chance_of(float score) {
  return 1 / (1 + std::exp(-score_sharpness * score));
}

Grid<std::uint16_t> wide_classes(std::span<const WeightedFeature> features, const Mask& valid) {
  const Grid<std::uint8_t> classes = feature_classes(features, valid, figure_classes);
  Grid<std::uint16_t> wide(classes.shape());
  std::ranges::copy(classes, wide.begin());
  return wide;
}

// Classes of color and place together.
Grid<std::uint16_t> local_classes(const BoxView& view, const Appearance& appearance) {
  const Shape& shape = appearance.coarse_lightness.shape();
  double variance = 0;
  for (const Grid<float>& color : appearance.coarse_colors) {
    const auto count = static_cast<double>(color.size());
    const double mean = std::accumulate(color.begin(), color.end(), 0.0) / count;
    for (const float value : color) variance += (value - mean) * (value - mean) / count;
  }
  Grid<float> rows(shape);
  Grid<float> columns(shape);
  for (std::int64_t y = 0; y < shape.height; ++y) {
    std::fill_n(rows.row(y), shape.width, view.rows[2 * y]);
    for (std::int64_t x = 0; x < shape.width; ++x) columns.row(y)[x] = view.columns[2 * x];
  }
  std::vector<WeightedFeature> features = equally_weighted(appearance.coarse_colors);
  const float weight = local_class_reach * static_cast<float>(std::sqrt(variance));
  features.insert(features.end(), {{&rows, weight}, {&columns, weight}});
  return wide_classes(features, appearance.coarse_valid);
}

Mask likely_pixels(const BoxView& view, const Grid<std::uint32_t>& parts,
                   const std::vector<float>& chances) {
  Grid<float> map(parts.shape());
  std::ranges::transform(parts, map.begin(),
                         [&](std::uint32_t label) { return label == 0 ? 0 : chances[label - 1]; });
  map = gaussian_blur_within(map, view.working.planes.valid, {0, outline_sigma, outline_sigma},
                             {.threads = 1});
  for (std::int64_t y = 0; y < map.height(); ++y) {
    for (std::int64_t x = 0; x < map.width(); ++x) {
      if (!view.inside(y, x) || parts.row(y)[x] == 0) map.row(y)[x] = 0;
    }
  }
  // The box says that there is an object, so where nothing is likely, the likeliest is taken.
  const float threshold = std::min(least_chance, std::ranges::max(map) / 2);
  Mask mask(parts.shape());
  std::ranges::transform(map, mask.begin(), [=](float chance) { return chance > threshold; });
  return mask;
}

}  // namespace

Figure find_figure(const BoxView& view, const Grid<std::uint16_t>& classes,
                   const Execution& execution) {
  const Appearance appearance(view.working.planes, execution);
  const PartGraph graph =
      part_graph(appearance, view.working.planes.valid, figure_smoothing, execution);
  if (graph.parts.size() <= 1) return {Mask(view.working.shape(), 0)};
  const MergeTree contours = merge_tree(graph, contour_cost);
  const MergeTree shades = merge_tree(graph, variance_cost);
  const std::vector<PartPlace> places = part_places(view, graph, appearance.coarse_lightness);
  const float variety = variety_of(places);
  const float local_share = classes.empty() ? varied_local_share * variety : 0;

  ClassEvidence colors(graph.labels, classes.empty()
                                         ? wide_classes(equally_weighted(appearance.coarse_colors),
                                                        appearance.coarse_valid)
                                         : resample_nearest(classes, view.working.shape()));
  std::optional<ClassEvidence> local;
  if (local_share > 0) local.emplace(graph.labels, local_classes(view, appearance));

  const std::size_t count = places.size();
  std::vector<float> chances(count);
  const auto set_chance = [&](std::size_t i, float score) {
    chances[i] = places[i].inside / graph.parts[i].area * chance_of(score);
  };
  // Histograms and chances improve each other in turn. Returns the separation that is reached.
  const auto settle = [&](float bias, float local_weight) {
    for (int round = 0; round < figure_rounds; ++round) {
      std::vector<float> totals(count);
      colors.add_to(totals, class_weight * (1 - local_weight));
      if (local && local_weight > 0) {
        local->estimate(chances);
        local->add_to(totals, class_weight * local_weight);
      }
      for (std::size_t i = 0; i < count; ++i) {
        const float area = graph.parts[i].area;
        const float score =
            totals[i] / area + place_weight * (even_remoteness - places[i].remoteness) + bias;
        totals[i] = std::clamp(score, lowest_score, highest_score) * places[i].inside +
                    outside_score * (area - places[i].inside);
      }
      const std::vector<float> by_contours = average_over_cuts(contours, graph.parts, totals);
      const std::vector<float> by_shades = average_over_cuts(shades, graph.parts, totals);
      for (std::size_t i = 0; i < count; ++i)
        set_chance(i, std::lerp(by_contours[i], by_shades[i], variance_tree_share));
      colors.estimate(chances);
    }
    return colors.separation();
  };
  for (std::size_t i = 0; i < count; ++i) set_chance(i, even_remoteness - places[i].remoteness);
  colors.estimate(chances);
  const float separation = settle(std::lerp(plain_bias, varied_bias, variety), local_share);

  // A loose box pulls in background. That shows when a stricter choice drops only such colors.
  const std::vector<float> lenient = chances;
  const float strict_separation = settle(strict_bias, 0);
  if (strict_separation > clear_separation &&
      colors.foreignness(lenient, chances) < background_foreignness)
    return {likely_pixels(view, graph.labels, chances), strict_separation};
  return {likely_pixels(view, graph.labels, lenient), separation};
}

}  // namespace isopleth
