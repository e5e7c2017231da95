#pragma once

#include "image/tile.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// An image in memory. Tiles of a dense image point into it; others are copied piece by piece.
class ViewSource : public TileSource {
 public:
  /// Throws Error for a view that cannot be an image.
  explicit ViewSource(const ImageView& view);

  Tile read(const Box& box, Scratch& scratch) const override;
  Tile read_unchecked(const Box& box, Scratch& scratch) const override;

 private:
  ImageView view_;
};

/// The part of `view` inside `box`.
ImageView crop(const ImageView& view, const Box& box);

/// All of a view of one frame as a tile, with every reason to leave a pixel out in `valid`.
Tile tile_of(const ImageView& view, Scratch& scratch);

/// Fills an image in memory, in place where a tile lies there without gaps.
class ImageSink : public TileSink {
 public:
  explicit ImageSink(Image& image) : image_(image), strides_(image.view().strides) {}

  void* memory(const Box& box, Scratch& scratch) override;
  void store(const Box& box, const void* pixels) override;

 private:
  Image& image_;
  Strides strides_;
};

/// All the pixels of a source. Those that it leaves out are masked.
Image render(const TileSource& source, const Execution& execution);

/// A uint8 image that is 1 where `image` is not 0 in some channel and is not left out.
Image nonzero_mask(const ImageView& image, const Execution& execution = {});

/// Leaves out the pixels of `image` where `mask` is 0. A mask of one frame serves all frames.
void intersect_mask(Image& image, std::span<const std::uint8_t> mask);

}  // namespace isopleth
