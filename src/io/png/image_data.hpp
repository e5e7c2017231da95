#pragma once

// The quick way through a PNG's pixels. libpng reads what it declines, and names every fault.

#include <cstdint>
#include <functional>
#include <span>

#include "isopleth/image.hpp"

namespace isopleth {

/// Fills `image` from `chunks`, which start at the first IDAT of a file that is not interlaced and
/// has samples of `bits` bits. False unless all is in order. It overwrites `chunks` either way.
bool decode_png_image_data(std::span<std::uint8_t> chunks, int bits, int threads, Image& image);

/// Rows that each start with their filter's number, from 0 to 4. The first needs no row above it.
struct FilteredRows {
  const std::uint8_t* bytes = nullptr;
  std::int64_t count = 0;
  /// Without the filter's number.
  std::size_t row_size = 0;
  /// How far to the left a filter looks: the bytes of a pixel, from 1 to 8.
  std::size_t pixel_size = 1;
};

/// Hands out each row with its filter undone. False on a processor without vectors.
bool unfilter_rows(const FilteredRows& rows,
                   const std::function<void(std::int64_t y, const std::uint8_t* row)>& take);

}  // namespace isopleth
