#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "image/view_source.hpp"
#include "isopleth/evaluate.hpp"

namespace isopleth {

/// Numbers keys, or pairs of keys, from 0 in the order in which they first come.
class KeyIndex {
 public:
  using Keys = std::pair<std::uint64_t, std::uint64_t>;
  static constexpr std::uint32_t absent = UINT32_MAX;

  std::uint32_t number(std::uint64_t first, std::uint64_t second = 0) {
    const Keys wanted{first, second};
    std::uint32_t& slot = slots_[place_of(wanted)];
    if (slot != absent) return slot;
    slot = keys_.size();
    keys_.push_back(wanted);
    if (keys_.size() * 2 > slots_.size()) grow();
    return keys_.size() - 1;
  }

  /// From any thread. `absent` if the keys have no number.
  std::uint32_t find(std::uint64_t first, std::uint64_t second = 0) const {
    return slots_[place_of({first, second})];
  }

  const std::vector<Keys>& keys() const { return keys_; }

  void clear() {
    keys_.clear();
    std::ranges::fill(slots_, absent);
  }

 private:
  // Roomy, as a collision among a few classes would cost a mispredicted branch for every pixel.
  static constexpr int first_bits = 12;

  std::size_t place_of(const Keys& wanted) const {
    // Objects are numbered in a row, so keys that are close share a cache line.
    constexpr std::uint64_t line = 16;
    std::uint64_t hash =
        wanted.first / line * 0x9e3779b97f4a7c15 + wanted.second * 0xc2b2ae3d27d4eb4f;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    std::size_t place = hash >> (64 - bits_) ^ wanted.first % line;
    while (slots_[place] != absent && keys_[slots_[place]] != wanted)
      place = (place + line + 1) & (slots_.size() - 1);
    return place;
  }

  void grow() {
    slots_.assign(std::size_t{1} << ++bits_, absent);
    for (std::uint32_t i = 0; i < keys_.size(); ++i) slots_[place_of(keys_[i])] = i;
  }

  int bits_ = first_bits;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(1 << first_bits, absent);
  std::vector<Keys> keys_;
};

/// A label map of any type. Each of its values has a key of 64 bits.
class LabelMap {
 public:
  /// Both throw Error if there are too many channels for a color.
  explicit LabelMap(SourcePtr source, const std::vector<double>& ignored = {});
  explicit LabelMap(const ImageView& view, const std::vector<double>& ignored = {})
      : LabelMap(std::make_shared<ViewSource>(view), ignored) {}

  const Layout& layout() const { return source_->layout(); }
  /// With one channel: colors become numbers. Throws Error for values that are not colors.
  Tile read(const Box& box, Scratch& scratch) const;

  Label value_of(std::uint64_t key) const;
  bool ignores(std::uint64_t key) const;
  bool ignores_any() const { return !ignored_.empty(); }

 private:
  SourcePtr source_;
  PixelType key_type_;
  std::vector<Label> ignored_;
};

/// Tiles are sized for the keys, which are wider than most labels.
inline Layout layout_of_keys(Layout layout) {
  layout.type = PixelType::uint64;
  layout.channels = 1;
  return layout;
}

/// Calls `function(T{})` with the C++ type of a `label_type`.
template <class Function>
decltype(auto) visit_label_type(PixelType type, Function&& function) {
  if (type == PixelType::uint8) return function(std::uint8_t{});
  if (type == PixelType::uint16) return function(std::uint16_t{});
  return function(std::uint32_t{});
}

/// A box cut into runs: stretches of a row along which none of several label maps changes.
class LabelRuns {
 public:
  /// `valid` may be null. Pixels that it or one of the maps leaves out are in no run.
  LabelRuns(std::span<const LabelMap* const> maps, const Box& box, const std::uint8_t* valid,
            Scratch& scratch);

  /// The key of each run in one of the maps.
  const std::uint64_t* keys(std::size_t map) const { return keys_[map]; }

  /// Calls `visit(run, z, y, first x, end x)` in reading order.
  template <class Visit>
  void for_each(Visit visit) const {
    std::size_t run = 0;
    std::uint32_t row_start = 0;
    for (std::int64_t z = box_.z; z < box_.z + box_.depth; ++z) {
      for (std::int64_t y = box_.y; y < box_.y + box_.height; ++y) {
        const std::int64_t shift = box_.x - row_start;
        for (row_start += box_.width; starts_[run] < row_start; ++run) {
          if (valid_ != nullptr && valid_[starts_[run]] == 0) continue;
          visit(run, z, y, starts_[run] + shift, starts_[run + 1] + shift);
        }
      }
    }
  }

 private:
  Box box_;
  const std::uint8_t* valid_;
  /// Ends with the box's size.
  const std::uint32_t* starts_;
  std::vector<const std::uint64_t*> keys_;
};

}  // namespace isopleth
