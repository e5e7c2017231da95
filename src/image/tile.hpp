#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "isopleth/image.hpp"

namespace isopleth {

/// How many pieces of `step` cover `length`.
constexpr auto divide_up(std::integral auto length, std::integral auto step) {
  return (length + step - 1) / step;
}

/// Memory that is not zeroed, aligned to a cache line. Throws std::bad_alloc.
std::shared_ptr<std::byte> allocate_buffer(std::size_t size);

/// A block of pixels within one frame.
struct Box {
  std::int64_t frame = 0;
  std::int64_t z = 0;
  std::int64_t y = 0;
  std::int64_t x = 0;
  std::int64_t depth = 1;
  std::int64_t height = 0;
  std::int64_t width = 0;

  std::size_t pixels() const { return depth * height * width; }
  bool operator==(const Box&) const = default;

  /// The place of the image's pixel (z, y, x) among this box's pixels.
  std::size_t index(std::int64_t at_z, std::int64_t at_y, std::int64_t at_x) const {
    return ((at_z - z) * height + (at_y - y)) * width + (at_x - x);
  }

  Shape shape() const { return {1, depth, height, width}; }
  /// The distance of the first pixel from that of an image with these strides.
  std::ptrdiff_t offset(const Strides& strides) const {
    return frame * strides.frame + z * strides.z + y * strides.y + x * strides.x;
  }
  /// The part of this box within the rows and columns of `other`, which must overlap it.
  Box within(const Box& other) const;

  /// With `border` more pixels on each side in y and x, as far as the image reaches.
  Box grown(std::int64_t border, const Shape& image) const;
};

/// The pixels of a box, without gaps and with channels side by side: what every kernel takes.
struct Tile {
  Box box;
  PixelType type = PixelType::uint8;
  int channels = 1;
  const void* data = nullptr;
  /// A byte for each pixel, 0 where it is left out for any reason. Null if all count.
  const std::uint8_t* valid = nullptr;

  template <class T>
  const T* values() const {
    return static_cast<const T*>(data);
  }
};

/// One worker's memory for the tile at hand, used again for the next one.
class Scratch {
 public:
  /// Uninitialized, and valid until `reset`.
  template <class T>
  T* take(std::size_t count) {
    return static_cast<T*>(take_bytes(count * sizeof(T)));
  }
  void* take_bytes(std::size_t size);
  /// Keeps the image's pixels and mask alive until `reset`.
  void keep(Image image) { kept_.push_back(std::move(image)); }
  void reset() {
    used_ = 0;
    kept_.clear();
  }

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    std::size_t size = 0;
  };
  std::vector<Block> blocks_;
  std::size_t used_ = 0;
  std::vector<Image> kept_;
};

/// What a source holds, and how it likes to be read.
struct Layout {
  Shape shape;
  /// Never `boolean`: sources hand those out as uint8 0 and 1.
  PixelType type = PixelType::uint8;
  int channels = 1;
  /// How far beyond a box the source's filters read. Tiles are made large beside it.
  int border = 0;
  /// Tiles whose lengths are multiples of these are the cheapest to read. A width of 0 asks for
  /// whole rows.
  Shape grain{.height = 1, .width = 0};
  /// Unless 0, a plane is read in upright panels this wide, one after another, so that a source
  /// can cache the rows of tiles that borders reach into.
  std::int64_t panel_width = 0;
};

/// Pixels on demand: an image in memory, a file read in parts, or a filter over another source.
class TileSource {
 public:
  explicit TileSource(const Layout& layout) : layout_(layout) {}
  virtual ~TileSource() = default;

  const Layout& layout() const { return layout_; }

  /// Any box inside the image, from any thread. The tile may point into `scratch`.
  virtual Tile read(const Box& box, Scratch& scratch) const = 0;
  /// For kernels that leave out NaN and infinity themselves, which saves a pass over the memory.
  virtual Tile read_unchecked(const Box& box, Scratch& scratch) const { return read(box, scratch); }

 private:
  Layout layout_;
};

using SourcePtr = std::shared_ptr<const TileSource>;

/// Where a pass puts the tiles that it makes, from any thread.
class TileSink {
 public:
  virtual ~TileSink() = default;

  /// Room for the pixels of `box`, to be filled and handed to `store`.
  virtual void* memory(const Box& box, Scratch& scratch) = 0;
  virtual void store(const Box& box, const void* pixels) = 0;
};

}  // namespace isopleth
