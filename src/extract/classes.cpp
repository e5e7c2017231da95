// The evidence of color: which parts have the classes of the object, and which those of its ground.

#include <cmath>
#include <numeric>
#include <vector>

#include "extract/model.hpp"
#include "grid/separable.hpp"
#include "image/math.hpp"
#include "regions/merge_tree.hpp"

namespace isopleth::cutout {
namespace {

using namespace merging;

/// What the classes of the parts' pixels say about which parts are the object.
class ClassCounts {
 public:
  /// `classes` has the size of `parts`, or half of it.
  ClassCounts(const Grid<std::uint32_t>& parts, const Grid<std::uint16_t>& classes);

  /// Takes the histograms of object and background from each part's chance to be the object.
  void estimate(std::span<const float> chances);

  /// Adds, for each pixel of each part, `weight` times the log ratio of its class in the two.
  void add_to(std::span<float> totals, float weight) const;

  /// From 0 if the two histograms are alike, to 1 if they share no class.
  float separation() const;

  /// The chance that a pixel of this class is the object's, from even odds.
  float chance_of_class(int label) const;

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

ClassCounts::ClassCounts(const Grid<std::uint32_t>& parts, const Grid<std::uint16_t>& classes)
    : object_(std::ranges::max(classes) + 1), background_(object_.size()) {
  const int shift = classes.shape() == parts.shape() ? 0 : 1;
  // Neighbors mostly share both part and class, and then one entry.
  std::vector<std::size_t> latest(std::ranges::max(parts) + 1, SIZE_MAX);
  for (std::int64_t y = 0; y < parts.rows(); ++y) {
    const std::uint16_t* labels = classes.row(shift == 0 ? y : coarse_row(parts.shape(), y));
    for (std::int64_t x = 0; x < parts.width(); ++x) {
      const std::uint32_t part = parts.row(y)[x];
      const std::uint32_t label = labels[x >> shift];
      if (part == 0) continue;
      if (latest[part] == SIZE_MAX || counts_[latest[part]].label != label) {
        latest[part] = counts_.size();
        counts_.push_back({part - 1, label, 0});
      }
      ++counts_[latest[part]].pixels;
    }
  }
}

void ClassCounts::estimate(std::span<const float> chances) {
  std::ranges::fill(object_, 0);
  std::ranges::fill(background_, 0);
  for (const Count& count : counts_) {
    object_[count.label] += chances[count.part] * count.pixels;
    background_[count.label] += (1 - chances[count.part]) * count.pixels;
  }
  normalize_histogram(object_);
  normalize_histogram(background_);
}

void ClassCounts::add_to(std::span<float> totals, float weight) const {
  std::vector<float> scores(object_.size());
  std::ranges::transform(object_, background_, scores.begin(), [weight](float in, float out) {
    return weight *
           rough_log((in + parameters.unseen_class_share) / (out + parameters.unseen_class_share));
  });
  for (const Count& count : counts_) totals[count.part] += scores[count.label] * count.pixels;
}

float ClassCounts::chance_of_class(int label) const {
  const float in = object_[label] + parameters.unseen_class_share;
  return in / (in + background_[label] + parameters.unseen_class_share);
}

float ClassCounts::separation() const {
  return chi_squared(object_, background_);
}

/// Where a part lies in the box.
struct PartPlace {
  float inside = 0;
  /// Means over the pixels inside.
  float remoteness = 0;
  float lightness = 0;
  /// Of the edges, from -0.5 to 0.5.
  float vote = 0;
};

std::vector<PartPlace> part_places(const View& view, const PartGraph& graph,
                                   const Grid<float>& coarse_lightness,
                                   const Grid<float>& by_edge) {
  std::vector<PartPlace> places(graph.parts.size());
  for (std::int64_t y = 0; y < graph.labels.rows(); ++y) {
    const float* lightness = coarse_lightness.row(coarse_row(view.shape(), y));
    for (std::int64_t x = 0; x < graph.labels.width(); ++x) {
      if (view.inside.row(y)[x] == 0) continue;
      PartPlace& place = places[graph.labels.row(y)[x] - 1];
      ++place.inside;
      place.remoteness += view.remoteness.row(y)[x];
      place.lightness += lightness[x / 2];
      place.vote += by_edge.row(y)[x] - 0.5F;
    }
  }
  for (PartPlace& place : places) {
    place.remoteness /= std::max(1.0F, place.inside);
    place.vote /= std::max(1.0F, place.inside);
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
    if (place.remoteness >= parameters.core_remoteness) continue;
    pixels += place.inside;
    sum += double{place.inside} * place.lightness;
    squares += double{place.inside} * place.lightness * place.lightness;
  }
  const auto spread =
      static_cast<float>(std::sqrt(std::max(0.0, squares - sum * sum / pixels) / pixels));
  return std::clamp(
      (spread - parameters.plain_spread) / (parameters.varied_spread - parameters.plain_spread),
      0.0F, 1.0F);
}

constexpr int figure_rounds = 3;

float chance_of(float score) {
  return static_cast<float>(1 / (1 + math::exp(-parameters.score_sharpness * score)));
}

Grid<std::uint16_t> wide_classes(std::span<const WeightedFeature> features, const Mask& valid) {
  const Grid<std::uint8_t> classes = feature_classes(features, valid, parameters.color_classes);
  Grid<std::uint16_t> wide(classes.shape());
  std::ranges::copy(classes, wide.begin());
  return wide;
}

// Classes of color and place together.
Grid<std::uint16_t> local_classes(const View& view, const Appearance& appearance) {
  const Shape& shape = appearance.coarse_lightness.shape();
  double variance = 0;
  for (const Grid<float>& color : appearance.coarse_colors) {
    const auto count = static_cast<double>(color.size());
    const double mean = std::accumulate(color.begin(), color.end(), 0.0) / count;
    for (const float value : color) variance += (value - mean) * (value - mean) / count;
  }
  std::vector<WeightedFeature> features = equally_weighted(appearance.coarse_colors);
  const float weight = parameters.local_class_reach * static_cast<float>(std::sqrt(variance));
  const std::array reach{view.reach.z, view.reach.y, view.reach.x};
  std::array<Grid<float>, 3> places;
  for (int axis = view.is_volume() ? 0 : 1; axis < 3; ++axis) {
    places[axis] = Grid<float>(shape);
    for_pixels(frame_box(shape, 0), [&](std::size_t i, const Index& at) {
      places[axis][i] = static_cast<float>(2 * at[axis]) / reach[axis];
    });
    features.push_back({&places[axis], weight});
  }
  return wide_classes(features, appearance.coarse_valid);
}

}  // namespace

ClassEvidence class_evidence(const View& view, const Appearance& appearance,
                             const EdgeEvidence& edges, const Grid<std::uint16_t>& classes,
                             int threads) {
  const BoxWeights& tuning = view.tuning.box;
  const PartGraph graph = part_graph(appearance, view.working.planes.valid,
                                     parameters.part_smoothing, {.threads = threads});
  if (graph.parts.size() <= 1) return {{view.shape(), 0}, {view.shape(), 0.5F}};
  const MergeTree contours = merge_tree(graph, contour_cost);
  const MergeTree shades = merge_tree(graph, variance_cost);
  const std::vector<PartPlace> places =
      part_places(view, graph, appearance.coarse_lightness, edges.chances);
  const float variety = variety_of(places);
  const float local_share = classes.empty() ? tuning.local_share * variety : 0;
  const float bias = std::lerp(tuning.plain_bias, tuning.varied_bias, variety);

  const Grid<std::uint16_t> color_classes =
      classes.empty()
          ? wide_classes(equally_weighted(appearance.coarse_colors), appearance.coarse_valid)
          : resample_nearest(classes, view.shape());
  ClassCounts colors(graph.labels, color_classes);
  std::optional<ClassCounts> local;
  if (local_share > 0) local.emplace(graph.labels, local_classes(view, appearance));

  const std::size_t count = places.size();
  std::vector<float> chances(count);
  const auto set_chance = [&](std::size_t i, float score) {
    chances[i] = places[i].inside / graph.parts[i].area * chance_of(score);
  };
  for (std::size_t i = 0; i < count; ++i)
    set_chance(i, parameters.even_remoteness - places[i].remoteness + places[i].vote);
  colors.estimate(chances);
  // Histograms and chances improve each other in turn.
  for (int round = 0; round < figure_rounds; ++round) {
    std::vector<float> totals(count);
    colors.add_to(totals, tuning.class_weight * (1 - local_share));
    if (local) {
      local->estimate(chances);
      local->add_to(totals, tuning.class_weight * local_share);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const float area = graph.parts[i].area;
      const float score =
          totals[i] / area + tuning.vote_weight * places[i].vote +
          tuning.place_weight * (parameters.even_remoteness - places[i].remoteness) + bias;
      totals[i] =
          std::clamp(score, parameters.lowest_score, parameters.highest_score) * places[i].inside +
          parameters.outside_score * (area - places[i].inside);
    }
    const std::vector<float> by_contours = average_over_cuts(contours, graph.parts, totals);
    const std::vector<float> by_shades = average_over_cuts(shades, graph.parts, totals);
    for (std::size_t i = 0; i < count; ++i)
      set_chance(i, std::lerp(by_contours[i], by_shades[i], tuning.variance_tree_share));
    colors.estimate(chances);
  }

  Grid<float> by_part(view.shape());
  std::ranges::transform(graph.labels, by_part.begin(),
                         [&](std::uint32_t label) { return label == 0 ? 0 : chances[label - 1]; });
  Grid<float> by_class(color_classes.shape());
  std::ranges::transform(color_classes, by_class.begin(),
                         [&](int label) { return colors.chance_of_class(label); });
  return {std::move(by_part), resample(by_class, view.shape(), {.threads = 1}),
          colors.separation()};
}

}  // namespace isopleth::cutout
