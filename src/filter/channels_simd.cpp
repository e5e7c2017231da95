#include <algorithm>
#include <cmath>
#include <limits>

#include "filter/channels.hpp"
#include "filter/pixel_map.hpp"
#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "image/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filter/channels_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

// Whole weights keep the sum exact, so that a half is rounded as a half.
constexpr std::uint32_t red_weight = 298936;
constexpr std::uint32_t green_weight = 587043;
constexpr std::uint32_t blue_weight = 114021;
constexpr std::uint32_t all_weights = red_weight + green_weight + blue_weight;

template <class T>
T store_gray(double value, bool round_floats) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(round_floats ? std::floor(value + 0.5) : value);
  } else if constexpr (sizeof(T) == 8) {
    constexpr T highest = std::numeric_limits<T>::max();
    return value >= static_cast<double>(highest) ? highest
                                                 : static_cast<T>(std::floor(value + 0.5));
  } else {
    return static_cast<T>(std::floor(value + 0.5));
  }
}

template <class T>
void gray_values(const T* HWY_RESTRICT in, std::size_t pixels, int channels, bool round_floats,
                 T* HWY_RESTRICT out) {
  if (channels != 3) {
    for (std::size_t i = 0; i < pixels; ++i) {
      double sum = 0;
      for (int c = 0; c < channels; ++c) sum += static_cast<double>(in[i * channels + c]);
      out[i] = store_gray<T>(sum / channels, round_floats);
    }
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    for (std::size_t i = 0; i < pixels; ++i) {
      const std::uint32_t sum =
          red_weight * in[3 * i] + green_weight * in[3 * i + 1] + blue_weight * in[3 * i + 2];
      out[i] = static_cast<T>((sum + all_weights / 2) / all_weights);
    }
  } else {
    for (std::size_t i = 0; i < pixels; ++i) {
      // Counted from green, so that three equal channels give that very value.
      const auto green = static_cast<double>(in[3 * i + 1]);
      const double rest = red_weight * (static_cast<double>(in[3 * i]) - green) +
                          blue_weight * (static_cast<double>(in[3 * i + 2]) - green);
      out[i] = store_gray<T>(green + rest / all_weights, round_floats);
    }
  }
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {

SourcePtr pick_channels(const SourcePtr& input, const std::vector<int>& channels) {
  const auto count = static_cast<int>(channels.size());
  return map_pixels(input, input->layout().type, count, [=](const Tile& tile, void* out) {
    const Shape row{.height = 1, .width = static_cast<std::int64_t>(tile.box.pixels())};
    const std::size_t size = size_of(tile.type);
    for (int c = 0; c < count; ++c) {
      copy_pixels(tile.values<std::byte>() + channels[c] * size,
                  Strides::dense(row, tile.channels, size), static_cast<std::byte*>(out) + c * size,
                  Strides::dense(row, count, size), row, 1, size);
    }
  });
}

SourcePtr to_gray(const SourcePtr& input, bool round_floats) {
  return map_pixels(input, input->layout().type, 1, [=](const Tile& tile, void* out) {
    visit_type(tile.type, [&]<class T>(T) {
      const auto convert = ISOPLETH_DISPATCH(gray_values<T>);
      convert(tile.values<T>(), tile.box.pixels(), tile.channels, round_floats,
              static_cast<T*>(out));
    });
  });
}

}  // namespace isopleth
#endif
