#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "grid/grid.hpp"
#include "grid/runs.hpp"

namespace isopleth {

/// Union-find in which the smallest member of a set is its root.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count = 0) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  /// A new set of one member, which is returned.
  std::uint32_t add() { return parents_.emplace_back(parents_.size()); }

  std::uint32_t root(std::uint32_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  /// Returns the root of the joined set.
  std::uint32_t join(std::uint32_t a, std::uint32_t b) {
    a = root(a);
    b = root(b);
    return a < b ? parents_[b] = a : parents_[a] = b;
  }

  struct Numbering {
    std::vector<std::uint32_t> of_member;
    std::uint32_t sets = 0;
  };

  /// Numbers the sets from 0 in the order of their roots.
  Numbering number() && {
    std::uint32_t sets = 0;
    for (std::size_t i = 0; i < parents_.size(); ++i)
      parents_[i] = parents_[i] == i ? sets++ : parents_[parents_[i]];
    return {std::move(parents_), sets};
  }

 private:
  std::vector<std::uint32_t> parents_;
};

/// Which pixels touch: those that share a side (4 in 2-D, 6 in 3-D), or any corner too (8, 26).
enum class Connectivity { sides, corners };

/// Gives each connected set of runs with one label a label of its own, in reading order.
void connect_runs(Runs& runs, Connectivity connectivity, const Execution& execution = {});

/// The connected parts of a mask, numbered in reading order.
Parts label_components(const Mask& mask, Connectivity connectivity,
                       const Execution& execution = {});
/// The connected parts of each label above 0, numbered in reading order.
Parts label_components(const Grid<std::uint32_t>& labels, Connectivity connectivity,
                       const Execution& execution = {});

/// The parts outside the mask, connected by their sides, that reach no edge of the image.
Runs find_holes(const Mask& mask, const Execution& execution = {});

/// Sets the pixels of the runs to 1.
void add_runs(const Runs& runs, Mask& mask);

/// Sets to 1 the holes of at most `largest` pixels.
void fill_holes(Mask& mask, std::int64_t largest = INT64_MAX, const Execution& execution = {});

}  // namespace isopleth
