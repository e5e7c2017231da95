#pragma once

#include <functional>
#include <optional>

#include "image/tile.hpp"
#include "io/atomic_file.hpp"
#include "io/tiff/page.hpp"
#include "isopleth/io.hpp"

namespace isopleth {

/// An image to write, whose pixels need not exist all at once.
struct TiffContent {
  Shape shape;
  PixelType type = PixelType::uint8;
  int channels = 1;
  std::optional<double> nodata;
  /// Writes the pixels of a box of depth 1 from `to` on. Called on any thread, once for each block.
  std::function<void(const Box& box, std::byte* to, const Strides& strides)> fill = {};
  /// In place of `fill`: what `pack_tiff_block` made earlier.
  std::function<std::string(std::int64_t index)> packed = {};
};

/// The strips or tiles that each plane is cut into.
TiffPage plan_tiff_page(const TiffContent& content);
/// One compressed block. They are counted through all the planes.
std::string pack_tiff_block(const TiffContent& content, std::int64_t index);

/// Compresses the blocks in parallel and writes them in order.
void write_tiff_blocks(StagedFile& file, const TiffContent& content, const Geometry& geometry,
                       const WriteOptions& options);

}  // namespace isopleth
