#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "image/simd.hpp"
#include "image/steady_sum.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/steady_sum_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// By the high 32 bits, which hold the exponent. As integers they order magnitudes as doubles do,
// and put NaN on top.
double largest_magnitude(const double* values, std::size_t count) {
  constexpr std::int64_t high_bits = 0x7FFFFFFF00000000;
  std::int64_t largest = 0;
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<double> d;
  const hn::RebindToSigned<decltype(d)> di;
  const hn::Repartition<std::int32_t, decltype(d)> halves;
  const std::size_t lanes = hn::Lanes(d);
  const auto load = [&](std::size_t at) HWY_ATTR {
    return hn::BitCast(halves, hn::Abs(hn::LoadU(d, values + at)));
  };
  auto wide = hn::Zero(halves);
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    wide = hn::Max(wide, hn::Max(hn::Max(load(i), load(i + lanes)),
                                 hn::Max(load(i + 2 * lanes), load(i + 3 * lanes))));
  }
  largest = hn::GetLane(hn::MaxOfLanes(di, hn::BitCast(di, wide))) & high_bits;
#endif
  for (; i < count; ++i)
    largest = std::max(largest, std::bit_cast<std::int64_t>(values[i]) & high_bits);
  return std::bit_cast<double>(largest);
}

// Adding an anchor rounds a value to that place's digit, which is then the low bits of the sum.
std::pair<std::int64_t, std::int64_t> sum_digits(const double* values, std::size_t count,
                                                 double high_anchor, double low_anchor) {
  std::uint64_t high = 0;
  std::uint64_t low = 0;
  const auto add_value = [&](double value, std::uint64_t& high_sum,
                             std::uint64_t& low_sum) HWY_ATTR {
    const double rounded = value + high_anchor;
    high_sum += std::bit_cast<std::uint64_t>(rounded);
    low_sum += std::bit_cast<std::uint64_t>(value - (rounded - high_anchor) + low_anchor);
  };
  // Two halves side by side, so that no addition waits for the one before.
  const std::size_t half = count / 2;
  std::uint64_t other_high = 0;
  std::uint64_t other_low = 0;
  for (std::size_t i = 0; i < half; ++i) {
    add_value(values[i], high, low);
    add_value(values[half + i], other_high, other_low);
  }
  if (count % 2 == 1) add_value(values[count - 1], high, low);
  high += other_high;
  low += other_low;
  return {high - count * std::bit_cast<std::uint64_t>(high_anchor),
          low - count * std::bit_cast<std::uint64_t>(low_anchor)};
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {
constexpr int digit_bits = 40;
}

void SteadySum::add(std::span<const double> values) {
  const double largest = ISOPLETH_DISPATCH(largest_magnitude)(values.data(), values.size());
  if (largest == 0) return;
  SteadySum part;
  part.infinite_ = !(largest < 0x1p958);
  if (!part.infinite_) {
    // The lowest place such that the one above it would round every term to 0.
    const int bits_above_lowest = std::ilogb(largest) + 1 - lowest_place * digit_bits;
    part.place_ = lowest_place + std::max(0, bits_above_lowest) / digit_bits;
    const auto anchor = [](int place) { return std::ldexp(1.5, place * digit_bits + 52); };
    const auto sum = ISOPLETH_DISPATCH(sum_digits);
    const auto [high, low] =
        sum(values.data(), values.size(), anchor(part.place_), anchor(part.place_ - 1));
    part.high_ = high;
    part.low_ = low;
  }
  add(part);
}

void SteadySum::add(const SteadySum& other) {
  SteadySum lower = other;
  if (lower.place_ > place_) std::swap(lower, *this);
  infinite_ |= lower.infinite_;
  if (lower.place_ == place_) {
    high_ += lower.high_;
    low_ += lower.low_;
  } else if (lower.place_ == place_ - 1) {
    low_ += lower.high_;
  }
}

double SteadySum::value() const {
  if (infinite_) return HUGE_VAL;
  const Int128 units = high_ * (Int128{1} << digit_bits) + low_;
  return std::ldexp(static_cast<double>(units), (place_ - 1) * digit_bits);
}

}  // namespace isopleth
#endif
