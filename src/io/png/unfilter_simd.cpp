// A byte depends on those to its left and above it, so a row cannot be split among lanes. Each lane
// takes a row of its own instead, one pixel behind the lane above it.

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "image/simd.hpp"
#include "image/tile.hpp"
#include "io/png/image_data.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/png/unfilter_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

using RowTaker = std::function<void(std::int64_t, const std::uint8_t*)>;

#if HWY_TARGET == HWY_SCALAR

bool unfilter_in_bands(const FilteredRows&, const RowTaker&) {
  return false;
}

#else

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t band_rows = 16;
using Bytes = hn::FixedTag<std::uint8_t, band_rows>;
using Column = hn::Vec<Bytes>;
// Made with braces: for NEON, GCC cannot inline the default constructor of such an array.
using Square = std::array<Column, band_rows>;

// Four perfect shuffles exchange the bits of a byte's row with those of its column.
HWY_INLINE Square transposed(Square square) {
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    Square next{};
#pragma GCC unroll 8
    for (std::size_t i = 0; i < band_rows / 2; ++i) {
      next[2 * i] = hn::InterleaveLower(Bytes(), square[i], square[i + band_rows / 2]);
      next[2 * i + 1] = hn::InterleaveUpper(Bytes(), square[i], square[i + band_rows / 2]);
    }
    square = next;
  }
  return square;
}

// Paeth's predictor is whichever of the three is nearest to left + up - corner. That is the lower
// or the higher neighbor when the corner lies in or beyond the far third of their range.
HWY_INLINE Column paeth(Column left, Column up, Column corner) {
  const Column low = hn::Min(left, up);
  const Column high = hn::Max(left, up);
  const Column over = hn::SaturatedSub(corner, low);
  const Column under = hn::SaturatedSub(high, corner);
  const auto at_most_half = [](Column part, Column whole) HWY_ATTR {
    return hn::Eq(hn::SaturatedSub(part, hn::SaturatedSub(whole, part)), hn::Zero(Bytes()));
  };
  return hn::IfThenElse(at_most_half(over, under), high,
                        hn::IfThenElse(at_most_half(under, over), low, corner));
}

// Row i of `band` starts i pixels late, after zeros.
void unfilter_band(std::uint8_t* band, std::size_t stride, const std::uint8_t* above,
                   const std::uint8_t* filters, std::size_t pixel_size) {
  const Bytes d;
  const auto rows_with = [&](std::uint8_t filter) HWY_ATTR {
    return hn::VecFromMask(d, hn::Eq(hn::LoadU(d, filters), hn::Set(d, filter)));
  };
  const Column by_left = rows_with(1);
  const Column by_up = rows_with(2);
  const Column by_mean = rows_with(3);
  const Column by_paeth = rows_with(4);

  // Rings of the latest columns, and of what lies above them.
  Square done{};
  done.fill(hn::Zero(d));
  Square ups = done;
  for (std::size_t start = 0; start < stride; start += band_rows) {
    Square square{};
    for (std::size_t y = 0; y < band_rows; ++y) square[y] = hn::LoadU(d, band + y * stride + start);
    square = transposed(square);
    for (std::size_t x = 0; x < band_rows; ++x) {
      const std::size_t before = (x - pixel_size) % band_rows;
      const Column left = done[before];
      const Column up =
          hn::CombineShiftRightBytes<band_rows - 1>(d, left, hn::Set(d, above[start + x]));
      const Column mean = hn::Sub(hn::AverageRound(left, up), (left ^ up) & hn::Set(d, 1));
      const Column simple = (left & by_left) | (up & by_up) | (mean & by_mean);
      done[x] = hn::Add(hn::Add(square[x], simple), paeth(left, up, ups[before]) & by_paeth);
      ups[x] = up;
    }
    square = transposed(done);
    for (std::size_t y = 0; y < band_rows; ++y) hn::StoreU(square[y], d, band + y * stride + start);
  }
}

bool unfilter_in_bands(const FilteredRows& rows, const RowTaker& take) {
  // An odd number of cache lines keeps the rows from competing for one set of the cache.
  constexpr std::size_t cache_line = 64;
  const std::size_t stride =
      (divide_up(rows.row_size + band_rows * rows.pixel_size, cache_line) | 1) * cache_line;
  std::vector<std::uint8_t> band(band_rows * stride);
  std::vector<std::uint8_t> above(stride);
  const auto row = [&](std::size_t y) { return &band[y * (stride + rows.pixel_size)]; };
  for (std::int64_t top = 0; top < rows.count; top += band_rows) {
    const std::size_t count = std::min<std::size_t>(band_rows, rows.count - top);
    std::array<std::uint8_t, band_rows> filters{};
    for (std::size_t y = 0; y < count; ++y) {
      const std::uint8_t* from = rows.bytes + (top + y) * (rows.row_size + 1);
      filters[y] = *from;
      std::memcpy(row(y), from + 1, rows.row_size);
    }
    unfilter_band(band.data(), stride, above.data(), filters.data(), rows.pixel_size);
    for (std::size_t y = 0; y < count; ++y) take(top + y, row(y));
    std::memcpy(above.data(), row(count - 1), rows.row_size);
  }
  return true;
}

#endif

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

bool unfilter_rows(const FilteredRows& rows,
                   const std::function<void(std::int64_t, const std::uint8_t*)>& take) {
  return ISOPLETH_DISPATCH(unfilter_in_bands)(rows, take);
}

}  // namespace isopleth
#endif
