#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "image/tile.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// A length for each of the axes (z, y, x).
using PerAxis = std::array<double, 3>;

inline constexpr PerAxis unit_spacing{1, 1, 1};

/// One value for each pixel of one frame, without gaps. A 2-D grid has depth 1.
///
/// Where a function takes a mask or weights, an empty grid means that all pixels count.
template <class T>
class Grid {
 public:
  Grid() = default;
  /// The values are not initialized.
  explicit Grid(const Shape& shape) : Grid(Image(pixel_type_of<T>(), shape)) {}
  Grid(const Shape& shape, T value) : Grid(shape) { std::fill(begin(), end(), value); }
  /// Shares the pixels of an image of type `T` with one channel and one frame.
  explicit Grid(Image image) : image_(std::move(image)), data_(image_.values<T>().data()) {}

  Grid(Grid&& other) noexcept { *this = std::move(other); }
  Grid& operator=(Grid&& other) noexcept {
    image_ = std::exchange(other.image_, {});
    data_ = std::exchange(other.data_, nullptr);
    return *this;
  }

  Grid clone() const {
    if (empty()) return {};
    Grid copy(shape());
    std::copy(begin(), end(), copy.begin());
    return copy;
  }

  const Shape& shape() const { return image_.shape(); }
  std::int64_t depth() const { return shape().depth; }
  std::int64_t height() const { return shape().height; }
  std::int64_t width() const { return shape().width; }
  /// The rows of all slices.
  std::int64_t rows() const { return depth() * height(); }
  std::size_t size() const { return shape().pixels(); }
  bool empty() const { return data_ == nullptr; }

  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size(); }
  const T* end() const { return data_ + size(); }

  /// Row `y` of slice `z` has the index `z * height() + y`.
  T* row(std::int64_t index) { return data_ + index * width(); }
  const T* row(std::int64_t index) const { return data_ + index * width(); }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T& at(std::int64_t z, std::int64_t y, std::int64_t x) { return row(z * height() + y)[x]; }
  const T& at(std::int64_t z, std::int64_t y, std::int64_t x) const {
    return row(z * height() + y)[x];
  }

  /// Shares the values.
  const Image& image() const { return image_; }

 private:
  Image image_;
  T* data_ = nullptr;
};

/// 0 outside, anything else inside.
using Mask = Grid<std::uint8_t>;

/// Parts numbered from 1 to `count`; 0 is no part.
struct Parts {
  Grid<std::uint32_t> labels;
  std::uint32_t count = 0;
};

/// One frame of an image as floats. Pixels that are left out are 0.
struct Planes {
  std::vector<Grid<float>> channels;
  /// 1 or 0; empty if all pixels count.
  Mask valid;
};

inline Box frame_box(const Shape& shape, std::int64_t frame) {
  return {frame, 0, 0, 0, shape.depth, shape.height, shape.width};
}

/// Writes pixels of a tile as planes, as `as_float_planes` does.
using ConvertPixels = std::function<void(const Tile&, std::size_t first, std::size_t count,
                                         float* planes, std::size_t plane_size)>;

Planes read_planes(const TileSource& source, const Box& part, const ConvertPixels& convert,
                   const Execution& execution);
/// The values as they are, for those that are known to suit floats. `FloatPlanes` takes any.
Planes read_planes(const TileSource& source, const Execution& execution = {},
                   std::int64_t frame = 0);
Planes read_planes(const ImageView& image, const Execution& execution = {});

/// Calls `work(first, last)` for ranges that cover `count` items of about `item_pixels` pixels
/// each, in parallel if that pays. The ranges do not depend on the number of threads.
void for_ranges(std::int64_t count, std::int64_t item_pixels, const Execution& execution,
                const std::function<void(std::int64_t first, std::int64_t last)>& work);

/// Within 0.006 of the logarithm of a positive number: rising, quick, and the same on every
/// machine.
inline float rough_log(float value) {
  const auto bits = std::bit_cast<std::int32_t>(value);
  const float fraction = static_cast<float>(bits & 0x7FFFFF) * 0x1p-23F;
  const float bow = 0.3466F * fraction * (1 - fraction);
  return std::numbers::ln2_v<float> * (static_cast<float>((bits >> 23) - 127) + fraction + bow);
}

}  // namespace isopleth
