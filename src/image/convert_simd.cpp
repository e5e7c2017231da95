#include <algorithm>
#include <cstring>

#include "image/convert.hpp"
#include "image/pixel_type.hpp"
#include "image/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/convert_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "image/rgb-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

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

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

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

}  // namespace isopleth
#endif
