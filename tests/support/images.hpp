#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "image/pixel_type.hpp"
#include "image/tile_values.hpp"
#include "image/view_source.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth::test {

inline const std::vector<PixelType> number_types{
    PixelType::uint8, PixelType::int8,   PixelType::uint16, PixelType::int16,   PixelType::uint32,
    PixelType::int32, PixelType::uint64, PixelType::int64,  PixelType::float32, PixelType::float64};

/// Ways to cut and share a pass that must all give the same result.
inline const std::vector<Execution> schedules{
    {.threads = 1}, {.threads = 2, .tile_pixels = 5000}, {.threads = 7, .tile_pixels = 97}};

/// Value i of the image is `value(i)`.
template <class Value>
Image make_image(PixelType type, const Shape& shape, int channels, Value value) {
  Image image(type, shape, channels);
  visit_type(type, [&]<class T>(T) {
    std::size_t index = 0;
    for (T& item : image.values<T>()) item = static_cast<T>(value(index++));
  });
  return image;
}

/// Uniform from `low` up to `high`.
inline Image noise_image(PixelType type, const Shape& shape, int channels, double low, double high,
                         unsigned seed = 1) {
  std::mt19937_64 random(seed);
  return make_image(type, shape, channels, [&](std::size_t) {
    return low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53;
  });
}

/// One row of pixels.
template <class T>
Image row_image(const std::vector<T>& values, int channels = 1) {
  return make_image(pixel_type_of<T>(), {.height = 1, .width = std::ssize(values) / channels},
                    channels, [&](std::size_t i) { return values[i]; });
}

/// Leaves out about one pixel in `one_in`, in runs and alone.
inline Image with_holes(Image image, unsigned one_in = 4) {
  std::mt19937 random(5);
  std::size_t index = 0;
  for (std::uint8_t& valid : image.ensure_mask()) {
    const std::size_t run = index++ / 100 % 5;
    valid = run == 0 || (run > 1 && random() % one_in != 0) ? 200 : 0;
  }
  return image;
}

inline std::vector<double> values_of(const Image& image) {
  std::vector<double> values;
  visit_type(image.type(), [&]<class T>(T) {
    values.assign(image.values<T>().begin(), image.values<T>().end());
  });
  return values;
}

inline bool counts_in(const Image& image, std::size_t pixel) {
  return image.mask().empty() || image.mask()[pixel] != 0;
}

inline SourcePtr source_of(const Image& image) {
  return std::make_shared<ViewSource>(image.view());
}

}  // namespace isopleth::test
