#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>

#include "filter/window.hpp"
#include "image/simd.hpp"
#include "image/tile.hpp"
#include "image/tile_values.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/window_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

void slide_columns(const std::uint8_t* HWY_RESTRICT entering,
                   const std::uint8_t* HWY_RESTRICT leaving, std::size_t count,
                   std::uint16_t* HWY_RESTRICT columns) {
  for (std::size_t i = 0; i < count; ++i) columns[i] += entering[i] - leaving[i];
}

template <class T>
HWY_INLINE void sum_fours(const T* HWY_RESTRICT in, std::size_t count, std::size_t step,
                          std::int32_t* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = in[i] + in[i + step] + in[i + 2 * step] + in[i + 3 * step];
  }
}

template <class T>
HWY_INLINE void add_row(const T* HWY_RESTRICT in, std::size_t count, bool is_first,
                        std::int32_t* HWY_RESTRICT sums) {
  for (std::size_t i = 0; i < count; ++i) sums[i] = in[i] + (is_first ? 0 : sums[i]);
}

// Sums of `side` neighbors from sums of 1, 4, 16...: unlike a running sum, all of it is vectorized.
// `work` has room for three rows of columns; the sums are at its start.
void sum_across(const std::uint16_t* columns, std::size_t count, std::size_t side,
                std::int32_t* work) {
  const std::size_t length = count + side - 1;
  std::int32_t* spans = work + length;
  std::int32_t* spare = work + 2 * length;
  std::size_t covered = 0;
  for (; covered < side % 4; ++covered) add_row(columns + covered, count, covered == 0, work);
  for (std::size_t span = 4; span <= side; span *= 4) {
    if (span == 4) {
      sum_fours(columns, length - 3, 1, spans);
    } else {
      sum_fours(spans, length - span + 1, span / 4, spare);
      std::swap(spans, spare);
    }
    for (std::size_t digit = side / span % 4; digit > 0; --digit, covered += span) {
      add_row(spans + covered, count, covered == 0, work);
    }
  }
}

// The quarter keeps each quotient further from a whole number than a float can err.
void divide_sums(const std::int32_t* HWY_RESTRICT sums, std::size_t count, int area,
                 std::uint8_t* HWY_RESTRICT means) {
  const float half = static_cast<float>(area) / 2 + 0.25F;
  const float inverse = 1 / static_cast<float>(area);
  for (std::size_t i = 0; i < count; ++i) {
    means[i] = static_cast<int>((static_cast<float>(sums[i]) + half) * inverse);
  }
}

void divide_masked_sums(const std::int32_t* HWY_RESTRICT sums,
                        const std::int32_t* HWY_RESTRICT missing, std::size_t count, int area,
                        std::uint8_t* HWY_RESTRICT means) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto counted = static_cast<float>(std::max(1, area - missing[i]));
    means[i] = static_cast<int>((static_cast<float>(sums[i]) + (counted / 2 + 0.25F)) / counted);
  }
}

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

/// A square window around each pixel of a box, within its slice. An even one reaches further
/// toward higher y and x.
class Windows {
 public:
  enum class Padding { zeros, nearest };

  /// `around` is `box` grown by half the side, as far as the image reaches.
  Windows(const Box& box, const Box& around, int side, Padding padding, Scratch& scratch);

  /// Sums one byte for each pixel of `around` over every window, and hands `take` each row of
  /// sums with the place of its first pixel in the box.
  void sum(const std::uint8_t* values,
           const std::function<void(std::size_t first, const std::int32_t* sums)>& take) const;

 private:
  const std::uint8_t* row_at(const std::uint8_t* values, std::int64_t z, std::int64_t y) const;

  Box box_;
  Box around_;
  int side_;
  Padding padding_;
  std::uint8_t* zeros_;
  std::uint16_t* columns_;
  std::int32_t* work_;
};

Windows::Windows(const Box& box, const Box& around, int side, Padding padding, Scratch& scratch)
    : box_(box),
      around_(around),
      side_(side),
      padding_(padding),
      zeros_(scratch.take<std::uint8_t>(around.width)),
      columns_(scratch.take<std::uint16_t>(box.width + side)),
      work_(scratch.take<std::int32_t>(3 * (box.width + side))) {
  std::memset(zeros_, 0, around.width);
}

const std::uint8_t* Windows::row_at(const std::uint8_t* values, std::int64_t z,
                                    std::int64_t y) const {
  const std::int64_t inside = std::clamp(y, around_.y, around_.y + around_.height - 1);
  if (inside != y && padding_ == Padding::zeros) return zeros_;
  return values + around_.index(z, inside, around_.x);
}

void Windows::sum(
    const std::uint8_t* values,
    const std::function<void(std::size_t first, const std::int32_t* sums)>& take) const {
  const auto slide = ISOPLETH_DISPATCH(slide_columns);
  const auto across = ISOPLETH_DISPATCH(sum_across);
  const int before = (side_ - 1) / 2;
  const int after = side_ / 2;
  std::uint16_t* const end = columns_ + box_.width + std::int64_t{2} * after;
  std::uint16_t* const inside = columns_ + (around_.x - (box_.x - after));

  for (std::int64_t z = box_.z; z < box_.z + box_.depth; ++z) {
    std::fill(columns_, end, 0);
    for (std::int64_t y = box_.y - before; y < box_.y + after; ++y) {
      slide(row_at(values, z, y), zeros_, around_.width, inside);
    }
    for (std::int64_t y = box_.y; y < box_.y + box_.height; ++y) {
      const std::uint8_t* leaving = y == box_.y ? zeros_ : row_at(values, z, y - before - 1);
      slide(row_at(values, z, y + after), leaving, around_.width, inside);
      if (padding_ == Padding::nearest) {
        std::fill(columns_, inside, inside[0]);
        std::fill(inside + around_.width, end, inside[around_.width - 1]);
      }
      across(columns_ + (after - before), box_.width, side_, work_);
      take(box_.index(z, y, box_.x), work_);
    }
  }
}

class BoxMeans : public TileSource {
 public:
  BoxMeans(const Layout& layout, SourcePtr input, int side)
      : TileSource(layout), input_(std::move(input)), side_(side) {}

  Tile read(const Box& box, Scratch& scratch) const override {
    const Tile tile = input_->read(box.grown(side_ / 2, layout().shape), scratch);
    const Windows windows(box, tile.box, side_, Windows::Padding::zeros, scratch);
    auto* means = scratch.take<std::uint8_t>(box.pixels());
    const int area = side_ * side_;
    if (tile.valid == nullptr) {
      windows.sum(tile.values<std::uint8_t>(), [&](std::size_t first, const std::int32_t* sums) {
        ISOPLETH_DISPATCH(divide_sums)(sums, box.width, area, means + first);
      });
      return {box, PixelType::uint8, 1, means};
    }

    const std::size_t count = tile.box.pixels();
    auto* bytes = scratch.take<std::uint8_t>(count);
    auto* missing = scratch.take<std::int32_t>(box.pixels());
    std::transform(tile.valid, tile.valid + count, bytes, [](auto valid) { return valid == 0; });
    windows.sum(bytes, [&](std::size_t first, const std::int32_t* sums) {
      std::copy_n(sums, box.width, missing + first);
    });
    std::memcpy(bytes, tile.data, count);
    clear_left_out(tile.valid, count, bytes, 1);
    windows.sum(bytes, [&](std::size_t first, const std::int32_t* sums) {
      ISOPLETH_DISPATCH(divide_masked_sums)(sums, missing + first, box.width, area, means + first);
    });
    return {box, PixelType::uint8, 1, means, valid_within(tile, box, scratch)};
  }

 private:
  SourcePtr input_;
  int side_;
};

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

template <class Label>
void find_majorities(const Tile& tile, const Box& box, int side, int quorum, Label* winners,
                     Scratch& scratch) {
  const Label* labels = tile.values<Label>();
  const std::size_t count = tile.box.pixels();
  const Windows windows(box, tile.box, side, Windows::Padding::zeros, scratch);
  auto* marks = scratch.take<std::uint8_t>(count);
  auto* own = scratch.take<Label>(box.pixels());
  copy_part(labels, tile.box, box, sizeof(Label), own);
  // In half votes, of which one breaks a tie in favor of the pixel's own label.
  std::vector<std::int32_t> most(box.pixels());
  std::vector<std::int32_t> all(box.pixels());
  const int highest = *std::max_element(labels, labels + count);
  for (int label = 1; label <= highest; ++label) {
    std::transform(labels, labels + count, marks, [=](Label at) { return at == label; });
    windows.sum(marks, [&](std::size_t first, const std::int32_t* sums) {
      for (std::size_t i = first; i < first + box.width; ++i) {
        const std::int32_t votes = 2 * sums[i - first] + (own[i] == label);
        all[i] += votes;
        if (votes > most[i]) winners[i] = static_cast<Label>(label);
        most[i] = std::max(most[i], votes);
      }
    });
  }
  for (std::size_t i = 0; i < box.pixels(); ++i) {
    if (own[i] == 0 || most[i] * quorum < all[i]) winners[i] = own[i];
  }
}

}  // namespace

void copy_part(const void* from, const Box& around, const Box& box, std::size_t size, void* to) {
  for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
    for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
      std::memcpy(static_cast<std::byte*>(to) + box.index(z, y, box.x) * size,
                  static_cast<const std::byte*>(from) + around.index(z, y, box.x) * size,
                  box.width * size);
    }
  }
}

const std::uint8_t* valid_within(const Tile& tile, const Box& box, Scratch& scratch) {
  if (tile.valid == nullptr) return nullptr;
  auto* valid = scratch.take<std::uint8_t>(box.pixels());
  copy_part(tile.valid, tile.box, box, 1, valid);
  return valid;
}

void majority_labels(const Tile& labels, const Box& box, int side, int quorum, void* out,
                     Scratch& scratch) {
  if (labels.type == PixelType::uint8)
    return find_majorities(labels, box, side, quorum, static_cast<std::uint8_t*>(out), scratch);
  find_majorities(labels, box, side, quorum, static_cast<std::uint16_t*>(out), scratch);
}

SourcePtr box_filter(const SourcePtr& input, int side) {
  if (side == 1) return input;
  Layout layout = input->layout();
  layout.border += side / 2;
  return std::make_shared<BoxMeans>(layout, input, side);
}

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
