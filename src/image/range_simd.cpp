#include <algorithm>
#include <numeric>

#include "image/pixel_type.hpp"
#include "image/range.hpp"
#include "image/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/range_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

template <class T>
void widen_bounds(const T* HWY_RESTRICT values, std::size_t count, std::size_t period,
                  T* HWY_RESTRICT lowest, T* HWY_RESTRICT highest) {
  for (std::size_t start = 0; start < count; start += period) {
    const std::size_t size = std::min(period, count - start);
    for (std::size_t i = 0; i < size; i += 64 / sizeof(T))
      __builtin_prefetch(values + start + i + 4096 / sizeof(T));
    for (std::size_t i = 0; i < size; ++i) {
      const T value = values[start + i];
      lowest[i] = value < lowest[i] ? value : lowest[i];
      highest[i] = value > highest[i] ? value : highest[i];
    }
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

std::vector<ValueRange> channel_ranges(const Tile& tile) {
  const std::size_t channels = tile.channels;
  const std::size_t count = tile.box.pixels() * channels;
  // Whole pixels and whole vectors, so that the channels need not be taken apart.
  std::size_t period = std::lcm<std::size_t>(channels, 64 / size_of(tile.type));
  period = std::min(count, period * std::max<std::size_t>(1, 256 / period));

  return visit_type(tile.type, [&]<class T>(T) {
    std::vector<T> lowest(tile.values<T>(), tile.values<T>() + period);
    std::vector<T> highest = lowest;
    ISOPLETH_DISPATCH(widen_bounds<T>)
    (tile.values<T>(), count, period, lowest.data(), highest.data());
    std::vector<ValueRange> ranges(channels);
    for (std::size_t c = 0; c < channels; ++c) {
      for (std::size_t i = c; i < period; i += channels) {
        lowest[c] = std::min(lowest[c], lowest[i]);
        highest[c] = std::max(highest[c], highest[i]);
      }
      ranges[c] = {static_cast<double>(lowest[c]), static_cast<double>(highest[c])};
    }
    return ranges;
  });
}

}  // namespace isopleth
#endif
