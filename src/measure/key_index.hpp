#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace isopleth {

/// Numbers keys, or pairs of keys, from 0 in the order in which they first come.
class KeyIndex {
 public:
  using Keys = std::pair<std::uint64_t, std::uint64_t>;

  std::uint32_t number(std::uint64_t first, std::uint64_t second = 0) {
    const Keys wanted{first, second};
    std::uint32_t& slot = slot_of(wanted);
    if (slot != empty) return slot;
    slot = keys_.size();
    keys_.push_back(wanted);
    if (keys_.size() * 2 > slots_.size()) grow();
    return keys_.size() - 1;
  }

  const std::vector<Keys>& keys() const { return keys_; }

  void clear() {
    keys_.clear();
    std::ranges::fill(slots_, empty);
  }

 private:
  static constexpr std::uint32_t empty = UINT32_MAX;
  // Roomy, as a collision among a few classes would cost a mispredicted branch for every pixel.
  static constexpr int first_bits = 12;

  std::uint32_t& slot_of(const Keys& wanted) {
    // Objects are numbered in a row, so keys that are close share a cache line.
    constexpr std::uint64_t line = 16;
    std::uint64_t hash =
        wanted.first / line * 0x9e3779b97f4a7c15 + wanted.second * 0xc2b2ae3d27d4eb4f;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    std::size_t place = hash >> (64 - bits_) ^ wanted.first % line;
    while (slots_[place] != empty && keys_[slots_[place]] != wanted)
      place = (place + line + 1) & (slots_.size() - 1);
    return slots_[place];
  }

  void grow() {
    slots_.assign(std::size_t{1} << ++bits_, empty);
    for (std::uint32_t i = 0; i < keys_.size(); ++i) slot_of(keys_[i]) = i;
  }

  int bits_ = first_bits;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(1 << first_bits, empty);
  std::vector<Keys> keys_;
};

}  // namespace isopleth
