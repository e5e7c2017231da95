#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "summary/sorting.hpp"

namespace isopleth {

/// A hash map from 64-bit keys to cells that have a `key`, built for one look-up per pixel.
///
/// The cells lie side by side, so the table of their places can be sparse and still fit the cache.
template <class Cell>
class CellMap {
 public:
  std::size_t size() const { return cells_.size() - 1; }

  Cell& operator[](std::uint64_t key) {
    const std::uint32_t place = places_[home(key)];
    if (place != 0 && cells_[place].key == key) [[likely]] {
      return cells_[place];
    }
    return find_or_add(key);
  }

  /// Gives each cell the key `new_key(key)`, and calls `join(kept, other)` for those that then
  /// meet.
  template <class NewKey, class Join>
  void rekey(NewKey new_key, Join join) {
    std::ranges::fill(places_, 0);
    std::uint32_t kept = 1;
    for (std::size_t i = 1; i < cells_.size(); ++i) {
      Cell cell = cells_[i];
      cell.key = new_key(cell.key);
      if (std::uint32_t& place = place_of(cell.key); place != 0) {
        join(cells_[place], cell);
      } else {
        place = kept++;
        cells_[place] = cell;
      }
    }
    cells_.resize(kept);
  }

  /// Empties the map into calls of `take(cell, order(key))`, by ascending order.
  template <class Order, class Take>
  void drain_sorted(Order order, Take take) {
    if (size() == 0) return;
    std::vector<KeyedIndex> sorted(size());
    for (std::size_t i = 1; i < cells_.size(); ++i) sorted[i - 1] = {order(cells_[i].key), i};
    radix_sort(sorted);
    for (const KeyedIndex& entry : sorted) take(cells_[entry.index], entry.key);
    cells_.resize(1);
    std::ranges::fill(places_, 0);
  }

 private:
  std::size_t home(std::uint64_t key) const {
    // Keys made from floats differ in their high bits alone.
    return (key ^ key >> 32) * 0x9E3779B97F4A7C15 >> shift_;
  }

  std::uint32_t& place_of(std::uint64_t key) {
    std::size_t slot = home(key);
    while (places_[slot] != 0 && cells_[places_[slot]].key != key) {
      slot = (slot + 1) & (places_.size() - 1);
    }
    return places_[slot];
  }

  [[gnu::noinline]] Cell& find_or_add(std::uint64_t key) {
    // A collision costs a mispredicted branch, so the table stays sparse.
    if (size() > places_.size() / (places_.size() < sparse_slots ? 16 : 3)) {
      places_.resize(places_.size() * 4);
      shift_ -= 2;
      rekey([](std::uint64_t same) { return same; }, [](const Cell&, const Cell&) {});
    }
    std::uint32_t& place = place_of(key);
    if (place == 0) {
      place = static_cast<std::uint32_t>(cells_.size());
      cells_.emplace_back().key = key;
    }
    return cells_[place];
  }

  static constexpr std::size_t sparse_slots = 1 << 17;
  /// From 1 on, so that a place of 0 marks a free slot.
  std::vector<Cell> cells_ = std::vector<Cell>(1);
  std::vector<std::uint32_t> places_ = std::vector<std::uint32_t>(512);
  int shift_ = 64 - 9;
};

}  // namespace isopleth
