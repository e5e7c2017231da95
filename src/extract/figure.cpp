#include "extract/figure.hpp"

#include <cmath>
#include <numeric>
#include <vector>

#include "grid/grid.hpp"
#include "grid/separable.hpp"
#include "regions/part_graph.hpp"

namespace isopleth::cutout {
namespace {

/// What the classes of the parts' pixels say about which parts are the object.
class ClassEvidence {
 public:
  /// `classes` has the size of `parts`, or half of it.
  ClassEvidence(const Grid<std::uint32_t>& parts, const Grid<std::uint16_t>& classes);

  /// Takes the histograms of object and background from each part's chance to be the object.
  void estimate(std::span<const float> chances);

  /// Adds, for each pixel of each part, `weight` times the log ratio of its class in the two.
  void add_to(std::span<float> totals, float weight) const;

  /// From 0 if the two histograms are alike, to 1 if they share no class.
  float separation() const;

  /// The same measure between the parts that only the wider of two choices has, and those in
  /// neither.
  float foreignness(std::span<const float> wider, std::span<const float> narrower) const;

 private:
  struct Count {
    std::uint32_t part;
    std::uint32_t label;
    float pixels;
  };
  std::vector<Count> counts_;
  std::vector<float> object_;
  std::vector<float> background_;
};

// A share added to every class, so that a rare one proves little.
constexpr float unseen_class_share = 0.003F;

void normalize_histogram(std::vector<float>& histogram) {
  const float total = std::accumulate(histogram.begin(), histogram.end(), 1e-3F);
  for (float& bin : histogram) bin /= total;
}

float chi_squared(const std::vector<float>& a, const std::vector<float>& b) {
  float sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] != b[i]) sum += (a[i] - b[i]) * (a[i] - b[i]) / (a[i] + b[i]);
  }
  return sum / 2;
}

ClassEvidence::ClassEvidence(const Grid<std::uint32_t>& parts, const Grid<std::uint16_t>& classes)
    : object_(std::ranges::max(classes) + 1), background_(object_.size()) {
  const int shift = classes.shape() == parts.shape() ? 0 : 1;
  // Neighbors mostly share both part and class, and then one entry.
  std::vector<std::size_t> latest(std::ranges::max(parts) + 1, SIZE_MAX);
  for (std::int64_t y = 0; y < parts.height(); ++y) {
    for (std::int64_t x = 0; x < parts.width(); ++x) {
      const std::uint32_t part = parts.row(y)[x];
      const std::uint32_t label = classes.row(y >> shift)[x >> shift];
      if (part == 0) continue;
      if (latest[part] == SIZE_MAX || counts_[latest[part]].label != label) {
        latest[part] = counts_.size();
        counts_.push_back({part - 1, label, 0});
      }
      ++counts_[latest[part]].pixels;
    }
  }
}

void ClassEvidence::estimate(std::span<const float> chances) {
  std::ranges::fill(object_, 0);
  std::ranges::fill(background_, 0);
  for (const Count& count : counts_) {
    object_[count.label] += chances[count.part] * count.pixels;
    background_[count.label] += (1 - chances[count.part]) * count.pixels;
  }
  normalize_histogram(object_);
  normalize_histogram(background_);
}

void ClassEvidence::add_to(std::span<float> totals, float weight) const {
  std::vector<float> scores(object_.size());
  std::ranges::transform(object_, background_, scores.begin(), [weight](float in, float out) {
    return weight * std::log((in + unseen_class_share) / (out + unseen_class_share));
  });
  for (const Count& count : counts_) totals[count.part] += scores[count.label] * count.pixels;
}

float ClassEvidence::separation() const {
  return chi_squared(object_, background_);
}

float ClassEvidence::foreignness(std::span<const float> wider,
                                 std::span<const float> narrower) const {
  std::vector<float> between(object_.size());
  std::vector<float> beyond(object_.size());
  for (const Count& count : counts_) {
    between[count.label] += std::max(0.0F, wider[count.part] - narrower[count.part]) * count.pixels;
    beyond[count.label] += (1 - wider[count.part]) * count.pixels;
  }
  normalize_histogram(between);
  normalize_histogram(beyond);
  return chi_squared(between, beyond);
}

/// Where a part lies in the box.
struct PartPlace {
  float inside = 0;
  /// Means over the pixels inside.
  float remoteness = 0;
  float lightness = 0;
};

constexpr float core_remoteness = 0.3F;
// Standard deviations of lightness.
constexpr float plain_spread = 10;
constexpr float varied_spread = 15;

std::vector<PartPlace> part_places(const BoxView& view, const PartGraph& graph,
                                   const Grid<float>& coarse_lightness) {
  std::vector<PartPlace> places(graph.parts.size());
  const Shape& shape = graph.labels.shape();
  for (std::int64_t y = 0; y < shape.height; ++y) {
    for (std::int64_t x = 0; x < shape.width; ++x) {
      const std::uint32_t label = graph.labels.row(y)[x];
      if (label == 0 || !view.inside(y, x)) continue;
      PartPlace& place = places[label - 1];
      ++place.inside;
      place.remoteness += view.remoteness(y, x);
      place.lightness += coarse_lightness.row(y / 2)[x / 2];
    }
  }
  for (PartPlace& place : places) {
    place.remoteness /= std::max(1.0F, place.inside);
    place.lightness /= std::max(1.0F, place.inside);
  }
  return places;
}

/// From 0 if the middle of the box has one lightness, to 1 if it has many.
float variety_of(const std::vector<PartPlace>& places) {
  double pixels = 1e-9;
  double sum = 0;
  double squares = 0;
  for (const PartPlace& place : places) {
    if (place.remoteness >= core_remoteness) continue;
    pixels += place.inside;
    sum += double{place.inside} * place.lightness;
    squares += double{place.inside} * place.lightness * place.lightness;
  }
  const auto spread =
      static_cast<float>(std::sqrt(std::max(0.0, squares - sum * sum / pixels) / pixels));
  return std::clamp((spread - plain_spread) / (varied_spread - plain_spread), 0.0F, 1.0F);
}

constexpr double box_margin = 0.15;
constexpr double most_box_zoom = 4;
constexpr float cut_side_remoteness = 0.5F;

// `offset` is where the box starts in the window.
std::vector<float> places_across_box(std::int64_t cells, std::int64_t window, std::int64_t offset,
                                     std::int64_t length) {
  std::vector<float> places(cells);
  for (std::int64_t i = 0; i < cells; ++i) {
    places[i] = static_cast<float>((2 * i + 1) * window - (2 * offset + length) * cells) /
                static_cast<float>(length * cells);
  }
  return places;
}

std::vector<float> remoteness_of(std::vector<float> places, bool start_is_cut, bool end_is_cut) {
  for (float& place : places)
    place *= place * ((place < 0 ? start_is_cut : end_is_cut) ? cut_side_remoteness : 1);
  return places;
}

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

Box widened(const Box& box, double share, const Shape& image) {
  const auto margin = [share](std::int64_t length) {
    return static_cast<std::int64_t>(std::ceil(share * static_cast<double>(length)));
  };
  const std::int64_t y = std::max(0L, box.y - margin(box.height));
  const std::int64_t x = std::max(0L, box.x - margin(box.width));
  return {.y = y,
          .x = x,
          .height = std::min(image.height, box.y + box.height + margin(box.height)) - y,
          .width = std::min(image.width, box.x + box.width + margin(box.width)) - x};
}

BoxView::BoxView(const ImageView& image, const Box& inner, double pixels,
                 const Execution& execution)
    : box(inner),
      window(widened(box, box_margin, image.shape)),
      working(crop(image, window), pixels, most_box_zoom, execution),
      rows(places_across_box(working.shape().height, window.height, box.y - window.y, box.height)),
      columns(places_across_box(working.shape().width, window.width, box.x - window.x, box.width)) {
  // With nothing outside the box, its rim is all that can tell the background.
  const bool cut = window != box;
  row_remoteness =
      remoteness_of(rows, cut && box.y == 0, cut && box.y + box.height == image.shape.height);
  column_remoteness =
      remoteness_of(columns, cut && box.x == 0, cut && box.x + box.width == image.shape.width);
}

std::vector<float> average_over_cuts(const MergeTree& tree, const std::vector<PartSums>& parts,
                                     std::vector<float> totals) {
  constexpr float fewest_regions = 6;
  constexpr float most_regions = 300;
  const std::size_t nodes = tree.parents.size();
  std::vector<float> areas(nodes);
  std::ranges::transform(parts, areas.begin(), &PartSums::area);
  totals.resize(nodes);
  for (std::size_t node = 0; node < nodes; ++node) {
    if (tree.parents[node] == MergeTree::no_parent) continue;
    totals[tree.parents[node]] += totals[node];
    areas[tree.parents[node]] += areas[node];
  }

  // The share of the cuts that come before each node, evenly in the logarithm of their regions.
  std::vector<float> births(nodes);
  const float finest = std::min(most_regions, static_cast<float>(tree.parts));
  for (std::size_t node = tree.parts; node < nodes; ++node) {
    const auto regions = static_cast<float>(2 * tree.parts - node - 1);
    if (regions <= fewest_regions) {
      births[node] = 1;
    } else if (regions < finest) {
      births[node] = std::log(finest / regions) / std::log(finest / fewest_regions);
    }
  }
  std::vector<float> averages(nodes);
  for (std::size_t node = nodes; node-- > 0;) {
    const std::uint32_t parent = tree.parents[node];
    const bool root = parent == MergeTree::no_parent;
    averages[node] = (root ? 0 : averages[parent]) +
                     ((root ? 1 : births[parent]) - births[node]) * totals[node] / areas[node];
  }
  averages.resize(tree.parts);
  return averages;
}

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

}  // namespace isopleth::cutout
