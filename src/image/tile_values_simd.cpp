#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "image/pixel_type.hpp"
#include "image/simd.hpp"
#include "image/tile_values.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/tile_values_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
void widen_values(const T* HWY_RESTRICT values, std::size_t count, double* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<double>(values[i]);
}

// Floats hold small integers exactly; wider values lose their offset first.
template <class T>
using Wide = std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, float>, float, double>;

template <int Channels, class T>
void split_fixed(const T* HWY_RESTRICT values, std::size_t count, const double* origin,
                 float* HWY_RESTRICT planes, std::size_t plane_size) {
  Wide<T> zero[Channels];
  for (int c = 0; c < Channels; ++c) zero[c] = static_cast<Wide<T>>(origin[c]);
#if !HWY_COMPILER_CLANG
#pragma GCC ivdep
#endif
  for (std::size_t i = 0; i < count; ++i) {
    for (int c = 0; c < Channels; ++c) {
      const auto value = static_cast<Wide<T>>(values[i * Channels + c]);
      planes[c * plane_size + i] = static_cast<float>(value - zero[c]);
    }
  }
}

// Calls `take(d, i, red, green, blue)` with int32 vectors of the 8-bit RGB pixels from i on.
// The compiler's own way to take three channels apart is four times as slow.
template <class Take>
HWY_INLINE void for_rgb_vectors(const std::uint8_t* rgb, std::size_t count, Take take) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::ScalableTag<std::int32_t> d;
  const hn::Repartition<std::uint8_t, decltype(d)> bytes;
  // Each 16 bytes get their four pixels, and then one channel is spread over their lanes.
  alignas(64) constexpr std::int32_t words[] = {0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
  alignas(16) constexpr std::int32_t red_bytes[] = {-0x7F7F8000, -0x7F7F7FFD, -0x7F7F7FFA,
                                                    -0x7F7F7FF7};
  const auto spread = hn::SetTableIndices(d, words);
  const auto red = hn::LoadDup128(d, red_bytes);
  // A load reaches a third further than its pixels. The next call's pixels arrive meanwhile.
  for (; 3 * i + hn::Lanes(bytes) <= 3 * count; i += hn::Lanes(d)) {
    __builtin_prefetch(rgb + 3 * (i + count));
    const auto pixels = hn::TableLookupLanes(hn::BitCast(d, hn::LoadU(bytes, rgb + 3 * i)), spread);
    const auto channel = [&](int c) HWY_ATTR {
      return hn::TableLookupBytesOr0(pixels, hn::Add(red, hn::Set(d, c)));
    };
    take(d, i, channel(0), channel(1), channel(2));
  }
#endif
  const hn::CappedTag<std::int32_t, 1> one;
  for (; i < count; ++i) {
    take(one, i, hn::Set(one, rgb[3 * i]), hn::Set(one, rgb[3 * i + 1]),
         hn::Set(one, rgb[3 * i + 2]));
  }
}

void split_rgb(const std::uint8_t* rgb, std::size_t count, const double* origin, float* planes,
               std::size_t plane_size) {
  const float zero[] = {static_cast<float>(origin[0]), static_cast<float>(origin[1]),
                        static_cast<float>(origin[2])};
  for_rgb_vectors(rgb, count, [=](auto d, std::size_t i, auto... channel) HWY_ATTR {
    const hn::Rebind<float, decltype(d)> df;
    int c = 0;
    ((hn::StoreU(hn::Sub(hn::ConvertTo(df, channel), hn::Set(df, zero[c])), df,
                 planes + c * plane_size + i),
      ++c),
     ...);
  });
}

// Four channels at a time; the last four may overlap those before.
template <class T>
void split_many(const T* values, std::size_t count, int channels, const double* origin,
                float* planes, std::size_t plane_size) {
  constexpr std::size_t block = 256;
  alignas(64) T fours[4 * block];
  for (std::size_t first = 0; first < count; first += block) {
    const std::size_t size = std::min(block, count - first);
    for (std::size_t i = 0; i < size * channels; i += 64 / sizeof(T))
      __builtin_prefetch(values + (first + block) * channels + i);
    for (int next = 0; next < channels; next += 4) {
      const int c = std::min(next, channels - 4);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < size; ++i) {
        std::memcpy(fours + 4 * i, values + (first + i) * channels + c, 4 * sizeof(T));
      }
      split_fixed<4>(fours, size, origin + c, planes + c * plane_size + first, plane_size);
    }
  }
}

template <class T>
void split_planes(const T* HWY_RESTRICT values, std::size_t count, int channels,
                  const double* origin, float* HWY_RESTRICT planes, std::size_t plane_size) {
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    if (channels == 3) return split_rgb(values, count, origin, planes, plane_size);
  }
  if constexpr (std::is_floating_point_v<T> || sizeof(T) <= 2) {
    if (channels == 2) return split_fixed<2>(values, count, origin, planes, plane_size);
    if (channels == 3) return split_fixed<3>(values, count, origin, planes, plane_size);
    if (channels == 4) return split_fixed<4>(values, count, origin, planes, plane_size);
    if (channels > 4) return split_many(values, count, channels, origin, planes, plane_size);
  }
  for (int c = 0; c < channels; ++c) {
    const auto zero = static_cast<Wide<T>>(origin[c]);
    float* plane = planes + c * plane_size;
    for (std::size_t i = 0; i < count; ++i) {
      plane[i] = static_cast<float>(static_cast<Wide<T>>(values[i * channels + c]) - zero);
    }
  }
}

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

template <class T>
bool all_finite(const T* values, std::size_t count) {
  using Bits = hwy::MakeUnsigned<T>;
  Bits largest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    largest = std::max<Bits>(largest, std::bit_cast<Bits>(values[i]) << 1);
  }
  return largest < static_cast<Bits>(hwy::ExponentMask<T>() << 1);
}

// The channel count is a constant for the common cases, so that the loop is vectorized.
template <class T, class Count>
void mark_pixels(const T* HWY_RESTRICT values, std::size_t pixels, Count channels, bool has_nodata,
                 T nodata, std::uint8_t* HWY_RESTRICT valid) {
  for (std::size_t i = 0; i < pixels; ++i) {
    bool finite = true;
    bool differs = true;
    for (int c = 0; c < channels; ++c) {
      const T value = values[i * channels + c];
      if constexpr (std::is_floating_point_v<T>) {
        finite &= std::abs(value) <= std::numeric_limits<T>::max();
      }
      differs &= value != nodata;
    }
    valid[i] = (valid[i] != 0) & finite & (differs | !has_nodata);
  }
}

template <class T>
void mark_valid(const T* values, std::size_t pixels, int channels, std::optional<T> nodata,
                std::uint8_t* valid) {
  const auto mark = [&](auto count) HWY_ATTR {
    mark_pixels(values, pixels, count, nodata.has_value(), nodata.value_or(0), valid);
  };
  if (channels == 1) return mark(std::integral_constant<int, 1>());
  if constexpr (sizeof(T) <= 2 || std::is_floating_point_v<T>) {
    if (channels == 3) return mark(std::integral_constant<int, 3>());
    if (channels == 4) return mark(std::integral_constant<int, 4>());
  }
  mark(channels);
}

template <class T>
void clear_items(const std::uint8_t* HWY_RESTRICT valid, std::size_t pixels,
                 T* HWY_RESTRICT items) {
  for (std::size_t i = 0; i < pixels; ++i) items[i] = valid[i] != 0 ? items[i] : 0;
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

// Nothing, if no value of the type can equal it.
template <class T>
std::optional<T> nodata_as(std::optional<double> nodata) {
  if (!nodata || !std::isfinite(*nodata)) return std::nullopt;
  if constexpr (std::is_integral_v<T>) {
    constexpr T highest = std::numeric_limits<T>::max();
    // The highest 64-bit values round up on their way through a double.
    if (*nodata == static_cast<double>(highest)) return highest;
    if (*nodata != std::floor(*nodata) || *nodata > static_cast<double>(highest) ||
        *nodata < static_cast<double>(std::numeric_limits<T>::lowest())) {
      return std::nullopt;
    }
  }
  return static_cast<T>(*nodata);
}

template <class Size>
std::size_t pack_valid(const std::byte* from, const std::uint8_t* valid, std::size_t pixels,
                       Size size, std::byte* to) {
  // Masks are mostly long runs, which are skipped or copied whole.
  constexpr std::size_t run = 32;
  std::size_t kept = 0;
  for (std::size_t start = 0; start < pixels; start += run) {
    const std::size_t end = std::min(pixels, start + run);
    if (end - start == run) {
      std::uint8_t count = 0;
      for (std::size_t i = 0; i < run; ++i) count += valid[start + i] != 0;
      if (count == 0) continue;
      if (count == run) {
        std::memcpy(to + kept * size, from + start * size, run * size);
        kept += run;
        continue;
      }
    }
    for (std::size_t i = start; i < end; ++i) {
      std::memcpy(to + kept * size, from + i * size, size);
      kept += valid[i] != 0;
    }
  }
  return kept;
}

}  // namespace

const double* as_doubles(const Tile& tile, std::size_t first, std::size_t count, double* buffer) {
  if (tile.type == PixelType::float64) return tile.values<double>() + first;
  visit_type(tile.type, [&]<class T>(T) {
    ISOPLETH_DISPATCH(widen_values<T>)(tile.values<T>() + first, count, buffer);
  });
  return buffer;
}

void as_float_planes(const Tile& tile, std::size_t first, std::size_t count, const double* origin,
                     float* planes, std::size_t plane_size) {
  visit_type(tile.type, [&]<class T>(T) {
    const auto split = ISOPLETH_DISPATCH(split_planes<T>);
    split(tile.values<T>() + first * tile.channels, count, tile.channels, origin, planes,
          plane_size);
  });
}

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

const std::uint8_t* find_valid(const Tile& tile, std::optional<double> nodata, Scratch& scratch) {
  const std::size_t pixels = tile.box.pixels();
  const std::uint8_t* valid = visit_type(tile.type, [&]<class T>(T) -> const std::uint8_t* {
    const std::optional<T> missing = nodata_as<T>(nodata);
    bool finite = true;
    if constexpr (std::is_floating_point_v<T>) {
      finite =
          missing || ISOPLETH_DISPATCH(all_finite<T>)(tile.values<T>(), pixels * tile.channels);
    }
    if (finite && !missing) return tile.valid;

    auto* marks = scratch.take<std::uint8_t>(pixels);
    if (tile.valid != nullptr) {
      std::memcpy(marks, tile.valid, pixels);
    } else {
      std::memset(marks, 1, pixels);
    }
    ISOPLETH_DISPATCH(mark_valid<T>)(tile.values<T>(), pixels, tile.channels, missing, marks);
    return marks;
  });
  return valid != nullptr && std::memchr(valid, 0, pixels) != nullptr ? valid : nullptr;
}

Tile valid_pixels(const Tile& tile, Scratch& scratch) {
  std::size_t pixels = tile.box.pixels();
  Tile row = tile;
  if (tile.valid != nullptr) {
    const std::size_t size = size_of(tile.type) * tile.channels;
    auto* packed = scratch.take<std::byte>(pixels * size);
    const auto pack = [&](auto item_size) {
      return pack_valid(tile.values<std::byte>(), tile.valid, pixels, item_size, packed);
    };
    pixels = size == 1   ? pack(std::integral_constant<std::size_t, 1>())
             : size == 2 ? pack(std::integral_constant<std::size_t, 2>())
             : size == 3 ? pack(std::integral_constant<std::size_t, 3>())
             : size == 4 ? pack(std::integral_constant<std::size_t, 4>())
             : size == 8 ? pack(std::integral_constant<std::size_t, 8>())
                         : pack(size);
    row.data = packed;
    row.valid = nullptr;
  }
  row.box = {.height = 1, .width = static_cast<std::int64_t>(pixels)};
  return row;
}

void clear_left_out(const std::uint8_t* valid, std::size_t pixels, void* items,
                    std::size_t item_size) {
  if (valid == nullptr) return;
  if (item_size == 1) {
    return ISOPLETH_DISPATCH(clear_items<std::uint8_t>)(valid, pixels,
                                                        static_cast<std::uint8_t*>(items));
  }
  for (std::size_t i = 0; i < pixels; ++i) {
    if (valid[i] == 0) std::memset(static_cast<std::byte*>(items) + i * item_size, 0, item_size);
  }
}

}  // namespace isopleth
#endif
