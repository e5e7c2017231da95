#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "isopleth/geometry.hpp"

namespace isopleth {

inline constexpr int max_channels = 4096;

/// The type of one value of a pixel. A `boolean` is a byte: 0, or anything else for 1.
enum class PixelType {
  boolean,
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  float32,
  float64
};

/// NumPy's name for the type.
std::string_view name_of(PixelType type);
std::size_t size_of(PixelType type);

template <class T>
constexpr PixelType pixel_type_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  using enum PixelType;
  if (std::is_same_v<T, bool>) return boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? int8 : uint8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? int16 : uint16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? int32 : uint32;
  return std::is_signed_v<T> ? int64 : uint64;
}

/// Lengths in NumPy order. A 2-D image is a volume of depth 1; frames are time points.
struct Shape {
  std::int64_t frames = 1;
  std::int64_t depth = 1;
  std::int64_t height = 0;
  std::int64_t width = 0;

  std::int64_t pixels() const { return frames * depth * height * width; }
  bool operator==(const Shape&) const = default;
};

/// Distances in bytes between neighbors along each axis. Negative and zero are allowed.
struct Strides {
  std::ptrdiff_t frame = 0;
  std::ptrdiff_t z = 0;
  std::ptrdiff_t y = 0;
  std::ptrdiff_t x = 0;
  std::ptrdiff_t channel = 0;

  /// Rows without gaps, and the channels of a pixel side by side.
  static Strides dense(const Shape& shape, int channels, std::size_t value_size);
};

/// One byte for each pixel of an image; 0 leaves the pixel out. Without data, all pixels count.
struct MaskView {
  const std::uint8_t* data = nullptr;
  Strides strides;

  static MaskView dense(const std::uint8_t* data, const Shape& shape) {
    return {data, Strides::dense(shape, 1, 1)};
  }
};

/// Pixels that someone else owns, in native byte order.
///
/// A pixel is left out, and gets label 0, if its mask is 0, if any channel is NaN or infinite,
/// or if any channel equals `nodata`.
struct ImageView {
  const void* data = nullptr;
  PixelType type = PixelType::uint8;
  Shape shape;
  int channels = 1;
  Strides strides;
  MaskView mask;
  std::optional<double> nodata;

  /// `ImageView::dense(pixels, {.height = 480, .width = 640}, 3)` views an RGB image.
  template <class T>
  static ImageView dense(const T* data, const Shape& shape, int channels = 1) {
    const Strides strides = Strides::dense(shape, channels, sizeof(T));
    return {data, pixel_type_of<T>(), shape, channels, strides, {}, {}};
  }
};

/// Dense pixels with their mask and geometry. Copies share the pixels.
class Image {
 public:
  Image() = default;
  /// The pixels are not initialized.
  Image(PixelType type, const Shape& shape, int channels = 1);

  PixelType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int channels() const { return channels_; }

  std::span<std::byte> bytes() { return {pixels_.get(), byte_count()}; }
  std::span<const std::byte> bytes() const { return {pixels_.get(), byte_count()}; }

  /// All values in (frame, z, y, x, channel) order. `T` must be the image's type.
  template <class T>
  std::span<T> values() {
    return {reinterpret_cast<T*>(pixels_.get()), byte_count() / sizeof(T)};
  }
  template <class T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(pixels_.get()), byte_count() / sizeof(T)};
  }

  /// One byte for each pixel, 0 where it is left out; empty if there is no mask.
  std::span<const std::uint8_t> mask() const;
  /// The mask to write to. If there was none, it starts as all 1.
  std::span<std::uint8_t> ensure_mask();

  /// Valid while this image or a copy of it lives.
  ImageView view() const;

  std::optional<double> nodata;
  Geometry geometry;
  /// What the file calls each channel; empty if it names none.
  std::vector<std::string> channel_names;

 private:
  std::size_t byte_count() const { return shape_.pixels() * channels_ * size_of(type_); }

  PixelType type_ = PixelType::uint8;
  Shape shape_;
  int channels_ = 1;
  std::shared_ptr<std::byte> pixels_;
  std::shared_ptr<std::byte> mask_;
};

}  // namespace isopleth
