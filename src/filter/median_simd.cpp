#include <algorithm>

#include "filter/median.hpp"
#include "filter/window.hpp"
#include "image/range.hpp"
#include "image/simd.hpp"
#include "image/validity.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/median_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

template <class Label>
void mark_above(const Label* HWY_RESTRICT labels, std::size_t count, Label level,
                std::uint8_t* HWY_RESTRICT marks) {
  for (std::size_t i = 0; i < count; ++i) marks[i] = labels[i] > level;
}

template <class Label>
void raise_majorities(const std::int32_t* HWY_RESTRICT above,
                      const std::int32_t* HWY_RESTRICT voters, std::size_t count,
                      Label* HWY_RESTRICT medians) {
  for (std::size_t i = 0; i < count; ++i) medians[i] += 2 * above[i] > voters[i];
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

// Labels are few, and the median is the number of levels that most of a window lies above. That
// takes one box sum for each label, whatever the window's size.
template <class Label>
class LabelMedians : public TileSource {
 public:
  LabelMedians(const Layout& layout, SourcePtr input, int side)
      : TileSource(layout), input_(std::move(input)), side_(side) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Tile tile = input_->read(box.grown(side_ / 2, layout().shape), scratch);
    const Windows windows(box, tile.box, side_, Windows::Padding::nearest, scratch);
    auto* marks = scratch.take<std::uint8_t>(tile.box.pixels());
    const auto count_above = [&](int level, const auto& take) {
      ISOPLETH_DISPATCH(mark_above<Label>)(tile.values<Label>(), tile.box.pixels(), level, marks);
      windows.sum(marks, take);
    };

    const bool masked = tile.valid != nullptr;
    auto* voters = scratch.take<std::int32_t>(masked ? box.pixels() : box.width);
    if (masked) {
      count_above(0, [&](std::size_t first, const std::int32_t* sums) {
        std::copy_n(sums, box.width, voters + first);
      });
    } else {
      std::fill_n(voters, box.width, side_ * side_);
    }

    const ValueRange range = channel_ranges(tile)[0];
    const int lowest = std::max(1, static_cast<int>(range.lowest));
    auto* medians = scratch.take<Label>(box.pixels());
    std::fill_n(medians, box.pixels(), lowest);
    for (int level = lowest; level < range.highest; ++level) {
      count_above(level, [&](std::size_t first, const std::int32_t* above) {
        const auto raise = ISOPLETH_DISPATCH(raise_majorities<Label>);
        raise(above, voters + (masked ? first : 0), box.width, medians + first);
      });
    }
    const std::uint8_t* valid = valid_within(tile, box, scratch);
    clear_left_out(valid, box.pixels(), medians, sizeof(Label));
    return {box, tile.type, 1, medians, valid};
  }

 private:
  SourcePtr input_;
  int side_;
};

}  // namespace

SourcePtr median_of_labels(const SourcePtr& labels, int side) {
  Layout layout = labels->layout();
  layout.border += side / 2;
  if (layout.type == PixelType::uint8) {
    return std::make_shared<LabelMedians<std::uint8_t>>(layout, labels, side);
  }
  return std::make_shared<LabelMedians<std::uint16_t>>(layout, labels, side);
}

}  // namespace isopleth
#endif
