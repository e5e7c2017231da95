// Labels that follow their neighbors: a Potts prior against noise, then a vote against speckle.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/clustering.hpp"
#include "cluster/gaussians.hpp"
#include "filter/window.hpp"
#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "segment/labelers.hpp"
#include "segment/preparation.hpp"
#include "segment/smoothing.hpp"

namespace isopleth {
namespace {

constexpr struct {
  /// What all of a pixel's neighbors are worth, and the majority of a window, in noise variances.
  double neighbors_worth = 4;
  double majority_worth = 100;
  int sweeps = 4;
  /// All pixels move at once, and without a vote for staying two neighbors would swap forever.
  float vote_for_staying = 0.5;
  /// No pixel joins a class that has less than one in this many of the votes.
  int quorum = 4;
  /// The vote's radius grows with the share of specks, beyond what thin shapes leave.
  double harmless_speckle = 0.025;
  double radius_per_speckle = 40;
  double widest_radius = 5;
} prior_tuning;

/// What the pixels of a tile cost in each class. The lowest cost gives a pixel's label.
class TileCosts {
 public:
  TileCosts(const Model::Classes& classes, const Tile& tile)
      : centers_(classes.centers), penalties_(classes.penalties), tile_(tile) {
    if (labels_by_mixture(classes)) mixture_.emplace(*classes.mixture);
    penalties_.resize(k());
    for (std::size_t j = 0; j < classes.thresholds.size(); ++j) {
      const double below = classes.thresholds[j] - centers_[j][0];
      const double above = classes.thresholds[j] - centers_[j + 1][0];
      penalties_[j + 1] = penalties_[j] + below * below - above * above;
    }
    buffer_.resize(run * tile.channels);
    costs_.resize(run * k());
  }

  std::size_t k() const { return centers_.size(); }

  /// How much more a pixel costs under the `other` label: a squared distance, or a mixture's like.
  double lead(std::size_t pixel, std::size_t own, std::size_t other) {
    const std::size_t channels = tile_.channels;
    if (pixel < first_ || pixel - first_ >= run) {
      first_ = pixel;
      const std::size_t count = std::min(run, tile_.box.pixels() - pixel);
      values_ = as_doubles(tile_, pixel * channels, count * channels, buffer_.data());
      if (mixture_) mixture_->costs(values_, count, costs_.data());
    }
    const std::size_t i = pixel - first_;
    if (mixture_) return 2 * (costs_[i * k() + other - 1] - costs_[i * k() + own - 1]);
    const auto cost = [&](std::size_t label) {
      return squared_gap({values_ + i * channels, channels}, centers_[label - 1]) +
             penalties_[label - 1];
    };
    return cost(other) - cost(own);
  }

 private:
  /// Pixels are asked for in order, and so are converted in runs.
  static constexpr std::size_t run = mixture_block;

  const Centers& centers_;
  std::vector<double> penalties_;
  std::optional<MixtureCosts> mixture_;
  Tile tile_;
  std::size_t first_ = SIZE_MAX;
  const double* values_ = nullptr;
  std::vector<double> buffer_;
  std::vector<double> costs_;
};

// The noise variance along one direction, behind the preparation's filters and in units of cost.
double prepared_variance(const Noise& noise, const Model& model) {
  if (noise.clean()) return 0;
  const Centers centers = model.centers();
  const Centers prepared = to_prepared_units(centers, model.preparation);
  const std::size_t channels = centers[0].size();
  const Mixture* mixture = labels_by_mixture(model.classes) ? &*model.classes.mixture : nullptr;
  double sum = 0;
  for (std::size_t c = 0; c < channels; ++c) {
    Centers moved = centers;
    for (std::vector<double>& center : moved) center[c] += noise.sigmas[c % noise.sigmas.size()];
    moved = to_prepared_units(moved, model.preparation);
    for (std::size_t j = 0; j < moved.size(); ++j) {
      if (mixture == nullptr) sum += squared_gap(moved[j], prepared[j]) / channels;
      for (std::size_t a = 0; mixture != nullptr && a < mixture->axes.size(); ++a) {
        const double step =
            std::inner_product(moved[j].begin(), moved[j].end(), mixture->axes[a].begin(), 0.0) -
            std::inner_product(prepared[j].begin(), prepared[j].end(), mixture->axes[a].begin(),
                               0.0);
        const std::size_t axes = mixture->axes.size();
        sum += step * step / mixture->covariances[j][a * axes + a] / axes;
      }
    }
  }
  return sum / static_cast<double>(centers.size());
}

/// The labels of one tile, whose sides count as the image's.
template <class Label>
class TileLabels {
 public:
  TileLabels(const Tile& values, Label* labels, const Model::Classes& classes, Scratch& scratch)
      : tile_(values),
        shape_(values.box.shape()),
        labels_(labels),
        costs_(classes, values),
        scratch_(scratch),
        votes_(costs_.k() + 1) {}

  /// Iterated conditional modes. A pixel's cost falls by `pull` times its neighbors' share.
  void follow_neighbors(const Stencil& stencil, double pull) {
    float all_votes = 0;
    for (const float weight : stencil.weights) all_votes += weight;
    std::uint8_t* pending = on_boundaries(stencil);
    std::vector<std::pair<std::int64_t, Label>> moves;
    for (int sweep = 0; sweep < prior_tuning.sweeps; ++sweep) {
      moves.clear();
      const std::string_view marks(reinterpret_cast<const char*>(pending), shape_.pixels());
      for (std::size_t i = marks.find('\1'); i != marks.npos; i = marks.find('\1', i + 1)) {
        pending[i] = 0;
        if (labels_[i] == 0) continue;
        if (const Label best = best_label(i, stencil, pull, all_votes); best != labels_[i])
          moves.emplace_back(i, best);
      }
      if (moves.empty()) return;
      for (const auto& [pixel, label] : moves) {
        labels_[pixel] = label;
        visit_neighbors(pixel, stencil, [&](std::int64_t i, float) { pending[i] = 1; });
      }
    }
  }

  /// In `box`, a pixel takes its window's most common label unless that costs more than `pull`.
  void follow_majority(const Box& box, int radius, double pull) {
    const Box around =
        box.grown(radius, {1, 1, tile_.box.y + shape_.height, tile_.box.x + shape_.width});
    auto* near = scratch_.take<Label>(around.pixels());
    copy_part(labels_, tile_.box, around, sizeof(Label), near);
    auto* winners = scratch_.take<Label>(box.pixels());
    majority_labels({around, pixel_type_of<Label>(), 1, near}, box, 2 * radius + 1,
                    prior_tuning.quorum, winners, scratch_);
    for (std::int64_t row = 0; row < box.depth * box.height; ++row, winners += box.width) {
      const std::size_t first =
          tile_.box.index(box.z + row / box.height, box.y + row % box.height, box.x);
      for (std::int64_t x = 0; x < box.width; ++x) {
        Label& own = labels_[first + x];
        if (winners[x] != own && costs_.lead(first + x, own, winners[x]) < pull) own = winners[x];
      }
    }
  }

 private:
  std::int64_t step_of(const Position& offset) const {
    return (offset[0] * shape_.height + offset[1]) * shape_.width + offset[2];
  }

  // 1 for the pixels that have a neighbor of another label, and for some at the tile's sides.
  std::uint8_t* on_boundaries(const Stencil& stencil) const {
    const std::int64_t pixels = shape_.pixels();
    auto* __restrict marks = scratch_.take<std::uint8_t>(pixels);
    const Label* __restrict labels = labels_;
    std::fill_n(marks, pixels, 0);
    for (const Position& offset : stencil.offsets) {
      const std::int64_t step = step_of(offset);
      const std::int64_t end = std::min(pixels, pixels - step);
      for (std::int64_t i = std::max<std::int64_t>(0, -step); i < end; ++i)
        marks[i] |= static_cast<std::uint8_t>(labels[i] != labels[i + step]);
    }
    return marks;
  }

  template <class Visit>
  void visit_neighbors(std::int64_t pixel, const Stencil& stencil, Visit visit) const {
    const std::int64_t row = pixel / shape_.width;
    const Position at{row / shape_.height, row % shape_.height, pixel % shape_.width};
    for (std::size_t n = 0; n < stencil.offsets.size(); ++n) {
      const Position& to = stencil.offsets[n];
      if (lies_in(shape_, at[0] + to[0], at[1] + to[1], at[2] + to[2]))
        visit(pixel + step_of(to), stencil.weights[n]);
    }
  }

  Label best_label(std::size_t pixel, const Stencil& stencil, double pull, float all_votes) {
    const Label own = labels_[pixel];
    // With one channel the cheapest other class is a next one, and most pixels are far from both.
    const auto out_of_reach = [&](std::size_t label) {
      return label < 1 || label > costs_.k() || costs_.lead(pixel, own, label) > pull;
    };
    if (tile_.channels == 1 && out_of_reach(own - 1) && out_of_reach(own + 1)) return own;

    candidates_.assign(1, own);
    votes_[own] = prior_tuning.vote_for_staying;
    visit_neighbors(pixel, stencil, [&](std::int64_t neighbor, float weight) {
      const Label label = labels_[neighbor];
      if (label == 0) return;
      if (votes_[label] == 0) candidates_.push_back(label);
      votes_[label] += weight;
    });
    const Label best = std::ranges::min(candidates_, {}, [&](Label label) {
      if (label != own && votes_[label] * prior_tuning.quorum < all_votes) return HUGE_VAL;
      return (label == own ? 0 : costs_.lead(pixel, own, label)) -
             pull * (votes_[label] / all_votes);
    });
    for (const Label label : candidates_) votes_[label] = 0;
    return best;
  }

  const Tile& tile_;
  Shape shape_;
  Label* labels_;
  TileCosts costs_;
  Scratch& scratch_;
  std::vector<float> votes_;
  std::vector<Label> candidates_;
};

template <class Label>
class RegularizedLabels : public TileSource {
 public:
  RegularizedLabels(const Layout& layout, SourcePtr values, const Model& model,
                    std::vector<Noise> noise, const PerAxis& spacing)
      : TileSource(layout),
        values_(std::move(values)),
        labeler_(labeler_for(model.classes, values_->layout())),
        classes_(model.classes),
        noise_(std::move(noise)),
        spacing_(spacing) {
    for (const Noise& frame : noise_) variances_.push_back(prepared_variance(frame, model));
  }

  Tile read(const Box& box, Scratch& scratch) const override {
    const Noise& noise = noise_[box.frame];
    const Shape& image = layout().shape;
    const Tile tile =
        values_->read(grown(box, regularizing_border(noise, image, spacing_), image), scratch);
    auto* labels = scratch.take<Label>(tile.box.pixels());
    labeler_(tile, labels, nullptr);
    if (const double variance = variances_[box.frame]; std::isnormal(variance)) {
      TileLabels<Label> all(tile, labels, classes_, scratch);
      all.follow_neighbors(Stencil(image, spacing_, noise.lag),
                           prior_tuning.neighbors_worth * variance);
      if (noise.vote_radius > 0)
        all.follow_majority(box, noise.vote_radius, prior_tuning.majority_worth * variance);
    }
    auto* out = scratch.take<Label>(box.pixels());
    copy_part(labels, tile.box, box, sizeof(Label), out);
    return {box, layout().type, 1, out, valid_within(tile, box, scratch)};
  }

 private:
  SourcePtr values_;
  Labeler labeler_;
  Model::Classes classes_;
  std::vector<Noise> noise_;
  PerAxis spacing_;
  std::vector<double> variances_;
};

}  // namespace

Position regularizing_border(const Noise& noise, const Shape& shape, const PerAxis& spacing) {
  if (noise.clean()) return {};
  const auto [z, y, x] = Stencil(shape, spacing, noise.lag).reach(prior_tuning.sweeps);
  return {z, y + noise.vote_radius, x + noise.vote_radius};
}

SourcePtr regularized_labels(const SourcePtr& values, const Model& model, std::vector<Noise> noise,
                             const Position& border, const PerAxis& spacing) {
  Layout layout = in_blocks(values->layout(), border);
  layout.type = label_type(model.k());
  layout.channels = 1;
  if (layout.type == PixelType::uint8)
    return std::make_shared<RegularizedLabels<std::uint8_t>>(layout, values, model,
                                                             std::move(noise), spacing);
  return std::make_shared<RegularizedLabels<std::uint16_t>>(layout, values, model, std::move(noise),
                                                            spacing);
}

std::vector<Position> speckle_offsets() {
  std::vector<Position> offsets(1);
  for (const std::int64_t steps : {1, 2, 8})
    offsets.insert(offsets.end(), {{0, 0, steps}, {0, steps, 0}, {0, 0, -steps}, {0, -steps, 0}});
  return offsets;
}

// Across the boundaries of shapes, pixels two steps apart differ twice as often as neighbors.
// Specks add the same to both, so they are what remains at no distance: the variogram's nugget.
// Larger specks show where labels differ at two steps, yet keep most of their order at eight.
// Thin shapes add to both, but unlike specks they have values that leave no doubt.
int vote_radius(const LatticeSample& sample, const Model& model) {
  const std::int64_t pixels = sample.size() * sample.offsets;
  Tile tile{{.height = 1, .width = pixels},
            PixelType::float64,
            static_cast<int>(sample.channels),
            sample.values.data()};
  Scratch scratch;
  tile.valid = find_valid(tile, std::nullopt, scratch);
  std::vector<std::uint16_t> labels(pixels);
  void* out = scratch.take<std::uint16_t>(pixels);
  labeler_for(model.classes, {{}, tile.type, tile.channels})(tile, out, nullptr);
  visit_type(label_type(model.k()),
             [&]<class T>(T) { std::copy_n(static_cast<T*>(out), pixels, labels.begin()); });

  std::vector<double> centers;
  for (const std::vector<double>& center : model.classes.centers)
    centers.insert(centers.end(), center.begin(), center.end());
  TileCosts costs(model.classes, tile);
  TileCosts at_centers(
      model.classes, {{.height = 1, .width = model.k()}, tile.type, tile.channels, centers.data()});
  // Whether a value lies in the middle half between two classes.
  const auto in_doubt = [&](std::size_t pixel, std::size_t other) {
    const std::size_t own = labels[pixel];
    return costs.lead(pixel, own, labels[other]) < at_centers.lead(own - 1, own, labels[other]) / 2;
  };
  std::vector<double> counts(model.k() + 1);
  constexpr std::size_t directions = 4;
  // The pairs whose labels differ, at one, two and eight steps.
  std::array<double, 3> unlike{};
  double pairs = 0;
  double doubtful = 0;
  for (std::size_t node = 0; node < labels.size(); node += sample.offsets) {
    for (std::size_t next = node + 1; next <= node + directions; ++next) {
      const std::array others{labels[next], labels[next + directions],
                              labels[next + 2 * directions]};
      if (std::ranges::min(others) == 0) continue;
      ++pairs;
      ++counts[labels[node]];
      for (std::size_t i = 0; i < others.size(); ++i) unlike[i] += others[i] != labels[node];
      doubtful += others[0] != labels[node] && (in_doubt(node, next) || in_doubt(next, node));
    }
  }
  double by_chance = pairs;
  for (const double count : counts) by_chance -= count * count / std::max(1.0, pairs);
  if (unlike[0] == 0 || by_chance < 1) return 0;
  const auto [one, two, eight] =
      std::array{unlike[0] / by_chance, unlike[1] / by_chance, unlike[2] / by_chance};
  const double lasting = two < 1 ? std::min(1.0, (1 - eight) / (1 - two)) : 0;
  const double speckle = std::max(2 * one - two, two * (lasting - 0.5)) * (doubtful / unlike[0]);
  const double radius = prior_tuning.radius_per_speckle * (speckle - prior_tuning.harmless_speckle);
  return static_cast<int>(std::clamp(radius, 0.0, prior_tuning.widest_radius));
}

}  // namespace isopleth
