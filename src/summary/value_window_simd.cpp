#include <algorithm>
#include <bit>
#include <cmath>

#include "image/simd.hpp"
#include "summary/value_window.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "summary/value_window_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef ISOPLETH_VALUE_WINDOW_SHARED
#define ISOPLETH_VALUE_WINDOW_SHARED
namespace isopleth {
// An offset within a cell has 52 bits, which are summed in two halves.
constexpr int half_bits = 26;
constexpr int count_shift = 45;

struct WindowSpan {
  double scale;
  double first;
  double size;
  bool exact;
};
}  // namespace isopleth
#endif

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Each value's slot (`span.size` for a miss) and its offset there, as a mantissa. Returns the
// number of values that it put in `missed`.
template <class T>
std::size_t locate_values(const T* values, std::size_t count, WindowSpan span,
                          hwy::MakeUnsigned<T>* slots, hwy::MakeUnsigned<T>* offsets, T* missed) {
  // Copies that the stores below cannot alias, so that they stay in registers.
  const auto scale = static_cast<T>(span.scale);
  const auto first = static_cast<T>(span.first);
  const auto miss_slot = static_cast<T>(span.size);
  const bool exact = span.exact;
  std::size_t misses = 0;
  const auto locate = [=, &misses](auto d, std::size_t i) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> du;
    const auto zero = hn::Zero(d);
    const auto size = hn::Set(d, miss_slot);
    const auto mantissa = hn::Set(du, hwy::MantissaMask<T>());
    const auto value = hn::LoadU(d, values + i);
    const auto scaled = hn::Mul(value, hn::Set(d, scale));
    const auto cell = hn::Trunc(scaled);
    const auto offset = hn::Abs(hn::Sub(scaled, cell));
    const auto slot = hn::Sub(cell, hn::Set(d, first));
    auto hit = hn::And(hn::Ge(slot, zero), hn::Lt(slot, size));
    // Values just beside zero have cells of their own, one for each exponent.
    hit = hn::AndNot(hn::AndNot(hn::Eq(value, zero), hn::Eq(cell, zero)), hit);
    if (exact) hit = hn::And(hit, hn::Eq(offset, zero));
    const auto place = hn::Add(hn::IfThenElse(hit, slot, size), hn::Set(d, hwy::MantissaEnd<T>()));
    hn::StoreU(hn::And(hn::BitCast(du, place), mantissa), du, slots + i);
    hn::StoreU(hn::And(hn::BitCast(du, hn::Add(offset, hn::Set(d, T{1}))), mantissa), du,
               offsets + i);
    if (!hn::AllTrue(d, hit)) misses += hn::CompressStore(value, hn::Not(hit), d, missed + misses);
  };
  const hn::ScalableTag<T> wide;
  std::size_t i = 0;
  for (; i + hn::Lanes(wide) <= count; i += hn::Lanes(wide)) locate(wide, i);
  for (; i < count; ++i) locate(hn::CappedTag<T, 1>(), i);
  return misses;
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

constexpr double widest_window = 65536;
constexpr int widest_exponent = 900;
constexpr std::uint64_t claimed = std::uint64_t{1} << 63;
// Too few to take a count from below its top bit to past it.
constexpr std::size_t values_between_checks = (1 << (63 - count_shift)) - ValueWindow::chunk;

// The coarsest grid whose edges hold all of the values.
int grid_through(const std::vector<double>& values) {
  int grid = widest_exponent;
  for (const double value : values) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const int lowest_bit = std::countr_zero(bits | std::uint64_t{1} << 52);
    if (value != 0) grid = std::min(grid, static_cast<int>(bits >> 52 & 0x7FF) - 1075 + lowest_bit);
  }
  return grid;
}

// The coarsest grid that gives nearly every value a cell of its own.
int grid_between(const std::vector<double>& values) {
  // Steps such as 1/65535 fall short of their power of two by rounding alone.
  constexpr double allowance = 1.05;
  double least = std::ldexp(1.0, widest_exponent);
  for (std::size_t i = 1; i < values.size(); ++i)
    least = std::min(least, values[i] - values[i - 1]);
  return std::ilogb(least * allowance);
}

}  // namespace

ValueWindow::ValueWindow(const ValueCells& cells, bool long_values)
    : pattern_{.capacity = cells.capacity, .grid = cells.grid, .keeps_least = cells.keeps_least},
      grid_(cells.grid ? *cells.grid : grid_through(cells.edges)) {
  if (!cells.grid && cells.size() > 1) {
    const int coarser = grid_between(cells.edges);
    claims_ = coarser > grid_ + 1;
    if (claims_) grid_ = coarser;
  }
  if (cells.size() == 0 || std::abs(grid_) >= (long_values ? widest_exponent : 100)) return;
  if (cells.grid && cells.keeps_least) return;

  const auto place = [&](double edge) { return std::trunc(std::ldexp(edge, -grid_)); };
  const double middle = place(cells.edges[cells.size() / 2]);
  // The first values are often background alone, so the table leaves room for much more.
  const double margin = 2 * (place(cells.edges.back()) - place(cells.edges[0])) + 64;
  const double lowest = place(cells.edges[0]) - margin;
  const double highest = place(cells.edges.back()) + margin;
  const double size = std::min(widest_window, highest - lowest);
  // The values' own type must hold every place in the window.
  if (!(std::abs(middle) < (long_values ? 0x1p52 : 0x1p24 - widest_window))) return;
  first_ = std::max(lowest, std::min(middle - std::floor(size / 2), highest - size));
  // Values that fill 16 bits have no room for a margin.
  if (place(cells.edges.back()) < widest_window && cells.edges[0] >= 0)
    first_ = std::max(first_, 0.0);

  const auto from = std::ranges::lower_bound(cells.edges, std::ldexp(first_, grid_));
  const auto to = std::ranges::lower_bound(cells.edges, std::ldexp(first_ + size, grid_));
  if (static_cast<std::size_t>(to - from) < cells.size() / 4) return;
  high_.resize(static_cast<std::size_t>(size) + 1);
  if (claims_ || (long_values && cells.grid)) low_.resize(high_.size());
}

template <class T>
std::span<const T> ValueWindow::add(std::span<const T> values, T* missed) {
  if (high_.empty()) return values;
  const std::size_t miss_slot = high_.size() - 1;
  const WindowSpan span{std::ldexp(1.0, -grid_), first_, static_cast<double>(miss_slot),
                        !pattern_.grid && !claims_};
  alignas(64) hwy::MakeUnsigned<T> slots[chunk];
  alignas(64) hwy::MakeUnsigned<T> offsets[chunk];
  std::size_t misses = ISOPLETH_DISPATCH(locate_values<T>)(values.data(), values.size(), span,
                                                           slots, offsets, missed);
  std::uint64_t* high = high_.data();
  std::uint64_t* low = low_.data();
  const std::size_t count = values.size();
  constexpr std::uint64_t one = std::uint64_t{1} << count_shift;
  const auto for_each_value = [&](auto add_value) {
    constexpr std::size_t line = 64 / sizeof(T);
    for (std::size_t first = 0; first + line <= count; first += line) {
      // The next chunk arrives while this one is counted.
      __builtin_prefetch(values.data() + count + first);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < line; ++i) add_value(first + i);
    }
    for (std::size_t i = count - count % line; i < count; ++i) add_value(i);
  };
  const auto long_offset = [&](std::size_t i) {
    return std::uint64_t{offsets[i]} << (2 * half_bits - hwy::MantissaBits<T>());
  };
  if (claims_) {
    for_each_value([&](std::size_t i) {
      const std::size_t slot = slots[i];
      const std::uint64_t claim = long_offset(i) | claimed;
      if (low[slot] != claim && slot != miss_slot) [[unlikely]] {
        if (low[slot] != 0) {
          missed[misses++] = values[i];
          return;
        }
        low[slot] = claim;
      }
      high[slot] += one;
    });
  } else {
    for_each_value([&](std::size_t i) { high[slots[i]] += (long_offset(i) >> half_bits) + one; });
    for (std::size_t i = 0; low != nullptr && i < count; ++i) {
      low[slots[i]] += offsets[i] & ((1U << half_bits) - 1);
    }
  }
  high[miss_slot] = 0;
  unchecked_ += count;
  if (unchecked_ >= values_between_checks) {
    std::uint64_t all_bits = 0;
    std::size_t used = 0;
    for (const std::uint64_t word : high_) {
      all_bits |= word;
      used += (word | -word) >> 63;
    }
    // A grid that has become too fine spreads the counting over more than the cache holds.
    full_ = all_bits >> 63 != 0 || (pattern_.grid && used > pattern_.capacity);
    unchecked_ = 0;
  }
  return {missed, misses};
}

template std::span<const float> ValueWindow::add(std::span<const float>, float*);
template std::span<const double> ValueWindow::add(std::span<const double>, double*);

ValueCells ValueWindow::take_cells() {
  ValueCells cells = pattern_;
  const double width = std::ldexp(1.0, grid_);
  for (std::size_t slot = 0; slot + 1 < high_.size(); ++slot) {
    const std::uint64_t word = high_[slot];
    if (word == 0) continue;
    const double place = first_ + static_cast<double>(slot);
    const double offset = claims_ ? static_cast<double>(low_[slot] & ~claimed) * 0x1p-52 : 0;
    cells.edges.push_back((place + std::copysign(offset, place)) * width);
    cells.counts.push_back(static_cast<double>(word >> count_shift));
    if (!cells.grid) continue;
    const UInt128 offsets = (UInt128{word & ((std::uint64_t{1} << count_shift) - 1)} << half_bits) +
                            (low_.empty() ? 0 : low_[slot]);
    cells.excess.push_back(place == 0 ? 0 : offsets >> std::ilogb(place));
  }
  std::ranges::fill(high_, 0);
  std::ranges::fill(low_, 0);
  full_ = false;
  return cells;
}

}  // namespace isopleth
#endif
