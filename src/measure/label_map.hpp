#pragma once

#include <span>
#include <vector>

#include "image/view_source.hpp"
#include "isopleth/evaluate.hpp"

namespace isopleth {

/// A label map of any type. Each of its values has a key of 64 bits.
class LabelMap {
 public:
  /// Throws Error if the view has too many channels to be color-coded.
  explicit LabelMap(ImageView view, const std::vector<double>& ignored = {});

  const Layout& layout() const { return source_.layout(); }
  /// With one channel: colors become numbers. Throws Error for values that are not colors.
  Tile read(const Box& box, Scratch& scratch) const;

  Label value_of(std::uint64_t key) const;
  bool ignores(std::uint64_t key) const;
  bool ignores_any() const { return !ignored_.empty(); }

 private:
  ViewSource source_;
  PixelType key_type_;
  std::vector<Label> ignored_;
};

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
