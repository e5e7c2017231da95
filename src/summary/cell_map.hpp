#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "summary/radix_sort.hpp"

namespace isopleth {

/// A hash map from 64-bit keys to cells, built for one look-up per pixel.
///
/// `Cell` has a `key` and a `count`; a count of 0 marks a free slot, so callers raise it at once.
template <class Cell>
class CellMap {
 public:
  std::size_t size() const { return size_; }

  Cell& operator[](std::uint64_t key) {
    Cell& cell = slots_[home(key)];
    if (cell.key == key && cell.count != 0) [[likely]] {
      return cell;
    }
    return find_or_add(key);
  }

  /// Starts to load the slot that a look-up of `key` will need.
  void prefetch(std::uint64_t key) const { __builtin_prefetch(&slots_[home(key)]); }

  /// Empties the map into a list ordered by `order(key)`.
  template <class Order>
  std::vector<Cell> take_sorted(Order order) {
    std::vector<KeyedIndex> used;
    used.reserve(size_);
    for (std::size_t i = 0; used.size() < size_; ++i) {
      if (slots_[i].count != 0) used.push_back({order(slots_[i].key), i});
    }
    radix_sort(used);
    std::vector<Cell> cells;
    cells.reserve(size_);
    for (const KeyedIndex& slot : used) cells.push_back(std::exchange(slots_[slot.index], Cell{}));
    size_ = 0;
    return cells;
  }

 private:
  std::size_t home(std::uint64_t key) const {
    // Keys made from floats differ in their high bits alone.
    return (key ^ key >> 32) * 0x9E3779B97F4A7C15 >> shift_;
  }

  [[gnu::noinline]] Cell& find_or_add(std::uint64_t key) {
    std::size_t slot = home(key);
    for (; slots_[slot].count != 0; slot = (slot + 1) & (slots_.size() - 1)) {
      if (slots_[slot].key == key) return slots_[slot];
    }
    // A collision costs a mispredicted branch, so the map stays sparse while it is small.
    if (size_ >=
        std::max(slots_.size() / 8, slots_.size() > sparse_slots ? slots_.size() / 2 : 0)) {
      grow();
      return find_or_add(key);
    }
    ++size_;
    slots_[slot].key = key;
    return slots_[slot];
  }

  void grow() {
    const std::vector<Cell> old = std::exchange(slots_, std::vector<Cell>(slots_.size() * 4));
    shift_ -= 2;
    size_ = 0;
    for (const Cell& cell : old) {
      if (cell.count != 0) find_or_add(cell.key) = cell;
    }
  }

  static constexpr std::size_t sparse_slots = 1 << 15;
  std::vector<Cell> slots_ = std::vector<Cell>(256);
  int shift_ = 64 - 8;
  std::size_t size_ = 0;
};

}  // namespace isopleth
