#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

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

}  // namespace isopleth
