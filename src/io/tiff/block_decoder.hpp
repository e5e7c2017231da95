#pragma once

#include <optional>

#include "image/tile.hpp"
#include "io/tiff/handle.hpp"
#include "io/tiff/page.hpp"

namespace isopleth {

/// Decodes any strip or tile of a file, in any order. Each thread needs its own.
class TiffBlockDecoder {
 public:
  /// Blocks that a sparse file leaves out are filled with `nodata`, or 0.
  TiffBlockDecoder(const InputFile& file, std::optional<double> nodata, bool for_rows = false)
      : tiff_(file, for_rows), file_(file), nodata_(nodata) {}

  /// Writes the values of `page.block(index)`, in the page's type, from `to` on.
  void decode(const TiffPage& page, std::int64_t index, std::byte* to, const Strides& strides);

  /// The same for whole rows of a page that `has_rows`, whatever strips hold them. Going on where
  /// the last call ended is cheap; anything else starts at the top of a strip.
  void decode_rows(const TiffPage& page, const TiffBlock& rows, std::byte* to,
                   const Strides& strides);

 private:
  void unpack(const TiffPage& page, const TiffBlock& block, std::byte* stored, std::byte* to,
              const Strides& strides);
  void read_shifted(const TiffPage& page, std::uint64_t offset, std::byte* to, std::int64_t size);
  void enter(const TiffPage& page);
  void check_stored_size(const TiffPage& page, std::int64_t index, double decoded_size);
  void fill_sparse(const TiffPage& page, const TiffBlock& block, std::byte* to,
                   const Strides& strides);
  void convert_to_rgb(const TiffBlock& block, std::byte* to, const Strides& strides);

  TiffHandle tiff_;
  const InputFile& file_;
  std::optional<double> nodata_;
  std::uint64_t entered_ = 0;
  /// The strip that `decode_rows` is in, and its next row.
  std::int64_t strip_ = -1;
  std::int64_t row_ = 0;
  bool holds_differences_ = false;
  /// Set if the predictor of 16-bit values is undone here, not by libtiff.
  void (*sum_rows_)(std::byte* values, std::size_t size, std::size_t row_size) = nullptr;
  Scratch scratch_;
};

}  // namespace isopleth
