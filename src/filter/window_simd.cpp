#include <algorithm>
#include <cstring>

#include "filter/window.hpp"
#include "image/simd.hpp"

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

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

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
  std::uint16_t* const end = columns_ + box_.width + 2L * after;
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

const std::uint8_t* valid_within(const Tile& tile, const Box& box, Scratch& scratch) {
  if (tile.valid == nullptr) return nullptr;
  auto* valid = scratch.take<std::uint8_t>(box.pixels());
  for (std::int64_t z = box.z; z < box.z + box.depth; ++z) {
    for (std::int64_t y = box.y; y < box.y + box.height; ++y) {
      std::memcpy(valid + box.index(z, y, box.x), tile.valid + tile.box.index(z, y, box.x),
                  box.width);
    }
  }
  return valid;
}

}  // namespace isopleth
#endif
