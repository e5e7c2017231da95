#pragma once

#include <cstdint>

#include "image/tile.hpp"
#include "io/stored_image.hpp"

namespace isopleth {

class TiffHandle;

/// The part of a page that one strip or tile holds, cut at the page's edge.
struct TiffBlock {
  std::int64_t y = 0;
  std::int64_t x = 0;
  Shape shape;
  int first_sample = 0;
  int samples = 1;

  Box box() const { return {.y = y, .x = x, .height = shape.height, .width = shape.width}; }
};

/// One image of a TIFF file: a grid of strips or tiles, with a grid for each sample if planar.
struct TiffPage {
  std::uint64_t directory_offset = 0;
  Shape shape;
  Shape block_shape;
  bool tiled = false;
  bool planar = false;
  int samples = 1;
  int bits = 8;
  PixelType type = PixelType::uint8;
  /// Moves to the layout, when the page joins one.
  SampleMeaning meaning;
  /// libtiff makes 8-bit RGB of its YCbCr or Lab samples.
  bool converted = false;
  /// In this little-endian file, values of 24 bits start with their highest byte.
  bool big_endian_triples = false;
  /// Its strips can be decoded a row at a time.
  bool has_rows = false;
  /// For a page without a directory of its own: its raw strips lie this many bytes after those of
  /// the directory.
  std::uint64_t shift = 0;

  std::int64_t block_count() const;
  /// Blocks are numbered as in the file.
  TiffBlock block(std::int64_t index) const;
  /// Those that hold any sample within the rows and columns of `box`.
  std::vector<std::int64_t> blocks_under(const Box& box) const;
};

/// True for a block of the handle's current directory that was never written.
bool is_sparse(const TiffHandle& tiff, std::int64_t block);

/// The handle's current directory. Throws Error for samples that cannot be read.
TiffPage describe_tiff_page(TiffHandle& tiff);

}  // namespace isopleth
