#include "segment/tissue/potts.hpp"

#include <cmath>
#include <cstring>

#include "cluster/clustering.hpp"
#include "image/driver.hpp"
#include "image/tile_values.hpp"

namespace isopleth {
namespace {

constexpr int most_potts_sweeps = 10;
// All pixels move at once, and without a vote for staying two neighbors would swap forever.
constexpr float vote_for_staying = 0.5;

// For one channel, those under which two classes cost the same at their threshold.
std::vector<double> class_penalties(const Model::Classes& classes) {
  std::vector<double> penalties = classes.penalties;
  penalties.resize(classes.centers.size());
  for (std::size_t j = 0; j < classes.thresholds.size(); ++j) {
    const double below = classes.thresholds[j] - classes.centers[j][0];
    const double above = classes.thresholds[j] - classes.centers[j + 1][0];
    penalties[j + 1] = penalties[j] + below * below - above * above;
  }
  return penalties;
}

template <class Label>
class PottsSweeps {
 public:
  PottsSweeps(const Model::Classes& classes, double pull, std::span<const Neighbor> stencil,
              const Shape& shape, Label* labels)
      : centers_(classes.centers),
        penalties_(class_penalties(classes)),
        stencil_(stencil),
        shape_(shape),
        labels_(labels),
        pending_(shape),
        counts_(centers_.size() + 1) {
    float votes = 0;
    for (const Neighbor& neighbor : stencil) votes += neighbor.weight;
    pull_per_vote_ = pull / votes;
    for (std::size_t j = 0; j < centers_.size(); ++j) safe_gaps_.push_back(safe_gap(j, pull));
    std::transform(labels, labels + shape.pixels(), pending_.begin(),
                   [](Label label) { return label != 0; });
    visit_pending({.depth = shape.depth, .height = shape.height, .width = shape.width},
                  [&](std::size_t pixel, auto...) { ++counts_[labels[pixel]]; });
  }

  /// False once nothing moves.
  bool sweep(const TileSource& values, std::int64_t frame, const Execution& execution) {
    Layout layout = values.layout();
    layout.shape = shape_;
    const auto scan = [&](Moves& moves, Box box, Scratch& scratch) {
      box.frame = frame;
      find_moves(values, box, scratch, moves);
    };
    return apply(TilePass(layout, execution).scan([] { return Moves(); }, scan));
  }

 private:
  struct Move {
    std::int64_t pixel;
    Label label;
  };
  using Moves = std::vector<Move>;

  // Within this squared distance of a center, no neighbors can outweigh a pixel's value.
  double safe_gap(std::size_t own, double pull) const {
    double radius = HUGE_VAL;
    for (std::size_t j = 0; j < centers_.size(); ++j) {
      if (j == own) continue;
      const double gap = squared_gap(centers_[own], centers_[j]);
      const double lead = gap + penalties_[j] - penalties_[own] - pull;
      if (!(lead > 0 && gap > 0)) return 0;
      radius = std::min(radius, lead / (2 * std::sqrt(gap)));
    }
    return radius * radius;
  }

  template <class Visit>
  void visit_pending(const Box& box, Visit visit) const {
    for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
      for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
        const std::uint8_t* row = &pending_.at(z, y, 0);
        const void* first = std::memchr(row + box.x, 1, box.width);
        if (first == nullptr) continue;
        for (auto x = static_cast<const std::uint8_t*>(first) - row; x < box.x + box.width; ++x) {
          if (row[x] != 0) visit(row + x - pending_.data(), z, y, x);
        }
      }
    }
  }

  template <class Visit>
  void visit_neighbors(std::int64_t z, std::int64_t y, std::int64_t x, Visit visit) const {
    for (const Neighbor& to : stencil_) {
      if (lies_in(shape_, z + to.z, y + to.y, x + to.x))
        visit(((z + to.z) * shape_.height + y + to.y) * shape_.width + x + to.x, to.weight);
    }
  }

  void find_moves(const TileSource& source, const Box& box, Scratch& scratch, Moves& moves) const {
    const std::size_t channels = centers_[0].size();
    const double* values = nullptr;
    std::vector<float> votes(counts_.size());
    std::vector<Label> candidates;
    visit_pending(box, [&](std::int64_t pixel, std::int64_t z, std::int64_t y, std::int64_t x) {
      if (values == nullptr) {
        const std::size_t count = box.pixels() * channels;
        values = as_doubles(source.read(box, scratch), 0, count, scratch.take<double>(count));
      }
      const std::span value(values + box.index(z, y, x) * channels, channels);
      const Label own = labels_[pixel];
      if (squared_gap(value, centers_[own - 1]) < safe_gaps_[own - 1]) return;

      candidates.assign(1, own);
      votes[own] = vote_for_staying;
      visit_neighbors(z, y, x, [&](std::int64_t neighbor, float weight) {
        const Label label = labels_[neighbor];
        if (label == 0) return;
        if (votes[label] == 0) candidates.push_back(label);
        votes[label] += weight;
      });
      const Label best = std::ranges::min(candidates, {}, [&](Label label) {
        return squared_gap(value, centers_[label - 1]) + penalties_[label - 1] -
               pull_per_vote_ * votes[label];
      });
      for (const Label label : candidates) votes[label] = 0;
      if (best != own) moves.push_back({pixel, best});
    });
  }

  bool apply(const std::vector<Moves>& parts) {
    std::vector<std::int64_t> staying = counts_;
    for (const Moves& moves : parts) {
      for (const Move& move : moves) --staying[labels_[move.pixel]];
    }
    std::ranges::fill(pending_, 0);
    bool moved = false;
    for (const Moves& moves : parts) {
      for (const auto [pixel, label] : moves) {
        if (staying[labels_[pixel]] == 0) continue;
        --counts_[std::exchange(labels_[pixel], label)];
        ++counts_[label];
        moved = true;
        const std::int64_t row = pixel / shape_.width;
        visit_neighbors(row / shape_.height, row % shape_.height, pixel % shape_.width,
                        [&](std::int64_t i, float) { pending_[i] = labels_[i] != 0; });
      }
    }
    return moved;
  }

  const Centers& centers_;
  std::vector<double> penalties_;
  std::vector<double> safe_gaps_;
  double pull_per_vote_ = 0;
  std::span<const Neighbor> stencil_;
  Shape shape_;
  Label* labels_;
  /// The pixels that the next sweep looks at.
  Mask pending_;
  std::vector<std::int64_t> counts_;
};

}  // namespace

void apply_potts_prior(const TileSource& values, std::int64_t frame, const Model::Classes& classes,
                       double pull, std::span<const Neighbor> stencil, Image& labels,
                       const Execution& execution) {
  if (classes.centers.size() < 2 || stencil.empty() || !std::isnormal(pull)) return;
  Shape shape = labels.shape();
  shape.frames = 1;
  const auto run = [&]<class Label>(std::span<Label> all) {
    PottsSweeps<Label> sweeps(classes, pull, stencil, shape, &all[frame * shape.pixels()]);
    for (int done = 0; done < most_potts_sweeps; ++done) {
      if (!sweeps.sweep(values, frame, execution)) break;
    }
  };
  if (labels.type() == PixelType::uint8) return run(labels.values<std::uint8_t>());
  run(labels.values<std::uint16_t>());
}

}  // namespace isopleth
