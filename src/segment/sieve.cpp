#include <algorithm>
#include <tuple>

#include "grid/components.hpp"
#include "grid/joined_runs.hpp"
#include "segment/label.hpp"

namespace isopleth {
namespace {

template <class Label>
Runs runs_in_tile(const Label* labels, const Box& box) {
  std::vector<Run> found;
  std::vector<std::uint32_t> sizes(box.depth * box.height);
  for (std::uint32_t& size : sizes) {
    for (std::int32_t begin = 0, end = 0; begin < box.width; begin = end) {
      while (end < box.width && labels[end] == labels[begin]) ++end;
      if (labels[begin] == 0) continue;
      found.push_back({begin, end, labels[begin]});
      ++size;
    }
    labels += box.width;
  }
  found.shrink_to_fit();
  return make_runs(box.shape(), std::move(sizes), std::move(found));
}

/// Of a region that is one whole frame.
Runs runs_in_frame(const TileSource& labels, const Region& frame, const Execution& execution) {
  RunCollector collector;
  frame.pass(labels.layout(), execution).run([&](const Box& box, Scratch& scratch, int) {
    const Tile tile = labels.read(frame.in_image(box), scratch);
    collector.add(box, tile.type == PixelType::uint8
                           ? runs_in_tile(tile.values<std::uint8_t>(), box)
                           : runs_in_tile(tile.values<std::uint16_t>(), box));
  });
  return collector.join(frame.shape);
}

/// Calls `visit` with the places of each two runs that share a side.
void for_adjacent_runs(const Runs& runs, auto visit) {
  const std::int64_t height = runs.shape.height;
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    for (std::uint32_t i = runs.row_starts[row] + 1; i < runs.row_starts[row + 1]; ++i) {
      if (runs.all[i - 1].end == runs.all[i].begin) visit(i, i - 1);
    }
    if (row % height > 0) for_touching_runs(runs, row, row - 1, 0, visit);
    if (row >= height) for_touching_runs(runs, row, row - height, 0, visit);
  }
}

/// The connected patches of one label, as they grow.
class Sieve {
 public:
  Sieve(Runs& runs, std::int64_t least) : runs_(runs), least_(least) {
    DisjointSets connected(runs.all.size());
    for_adjacent_runs(runs, [&](std::uint32_t a, std::uint32_t b) {
      if (runs.all[a].label == runs.all[b].label) connected.join(a, b);
    });
    numbers_ = std::move(connected).number();
    sets_ = DisjointSets(numbers_.sets);
    sizes_.resize(numbers_.sets);
    labels_.resize(numbers_.sets);
    for (std::size_t i = 0; i < runs.all.size(); ++i) {
      sizes_[numbers_.of_member[i]] += runs.all[i].end - runs.all[i].begin;
      labels_[numbers_.of_member[i]] = runs.all[i].label;
    }
    for_adjacent_runs(runs, [&](std::uint32_t a, std::uint32_t b) {
      const Contact contact{numbers_.of_member[a], numbers_.of_member[b]};
      if (!is_settled(contact)) contacts_.push_back(contact);
    });
  }

  /// Relabels the runs.
  void run(const Execution& execution) {
    while (!contacts_.empty()) {
      check_canceled(execution);
      join_largest_neighbors();
      for (const auto& [a, b] : contacts_) {
        if (labels_[sets_.root(a)] == labels_[sets_.root(b)]) join(a, b);
      }
      for (Contact& contact : contacts_)
        contact = {sets_.root(contact.first), sets_.root(contact.second)};
      std::erase_if(contacts_, [&](const Contact& contact) { return is_settled(contact); });
    }
    for (std::size_t i = 0; i < runs_.all.size(); ++i)
      runs_.all[i].label = labels_[sets_.root(numbers_.of_member[i])];
  }

 private:
  using Contact = std::pair<std::uint32_t, std::uint32_t>;

  bool is_settled(const Contact& contact) const {
    return contact.first == contact.second ||
           std::min(sizes_[contact.first], sizes_[contact.second]) >= least_;
  }

  // Of equal sizes, the lower label wins, and then the first patch.
  bool is_larger(std::uint32_t a, std::uint32_t b) const {
    return std::tie(sizes_[a], labels_[b], b) > std::tie(sizes_[b], labels_[a], a);
  }

  // A small patch that is larger than all of its neighbors waits for the next round.
  void join_largest_neighbors() {
    std::vector<std::uint32_t> largest(sizes_.size());
    std::iota(largest.begin(), largest.end(), 0);
    for (const auto& [a, b] : contacts_) {
      if (sizes_[a] < least_ && is_larger(b, largest[a])) largest[a] = b;
      if (sizes_[b] < least_ && is_larger(a, largest[b])) largest[b] = a;
    }
    for (std::uint32_t patch = 0; patch < largest.size(); ++patch) {
      if (largest[patch] != patch) join(patch, largest[patch]);
    }
  }

  void join(std::uint32_t patch, std::uint32_t into) {
    patch = sets_.root(patch);
    into = sets_.root(into);
    if (patch == into) return;
    const std::uint32_t root = sets_.join(patch, into);
    sizes_[root] = sizes_[patch] + sizes_[into];
    labels_[root] = labels_[into];
  }

  Runs& runs_;
  std::int64_t least_;
  DisjointSets::Numbering numbers_;
  DisjointSets sets_;
  /// By patch; right for the roots of the sets.
  std::vector<std::int64_t> sizes_;
  std::vector<std::uint16_t> labels_;
  /// Between patches of which one is still small.
  std::vector<Contact> contacts_;
};

class SievedLabels : public TileSource {
 public:
  SievedLabels(const Layout& layout, std::int64_t first_frame, std::vector<Runs> frames)
      : TileSource(layout), first_frame_(first_frame), frames_(std::move(frames)) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    if (layout().type == PixelType::uint8) return paint<std::uint8_t>(box, scratch);
    return paint<std::uint16_t>(box, scratch);
  }

 private:
  template <class Label>
  Tile paint(const Box& box, Scratch& scratch) const {
    const Runs& runs = frames_[box.frame - first_frame_];
    auto* labels = scratch.take<Label>(box.pixels());
    std::fill_n(labels, box.pixels(), 0);
    const std::int64_t right = box.x + box.width;
    for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
      for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
        const std::span<const Run> row = runs.row(z * runs.shape.height + y);
        for (auto run = std::ranges::upper_bound(row, box.x, {}, &Run::end);
             run != row.end() && run->begin < right; ++run) {
          std::fill(labels + box.index(z, y, std::max<std::int64_t>(run->begin, box.x)),
                    labels + box.index(z, y, std::min<std::int64_t>(run->end, right)),
                    static_cast<Label>(run->label));
        }
      }
    }
    return {box, layout().type, 1, labels};
  }

  std::int64_t first_frame_;
  std::vector<Runs> frames_;
};

}  // namespace

SourcePtr sieved_labels(const TileSource& labels, const Region& frames, int min_pixels,
                        const Execution& execution) {
  std::vector<Runs> sieved;
  Region frame = frames;
  frame.shape.frames = 1;
  for (; std::ssize(sieved) < frames.shape.frames; ++frame.first.frames)
    Sieve(sieved.emplace_back(runs_in_frame(labels, frame, execution)), min_pixels).run(execution);
  return std::make_shared<SievedLabels>(labels.layout(), frames.first.frames, std::move(sieved));
}

}  // namespace isopleth
