#include "io/tiff/block_decoder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "image/tile.hpp"
#include "io/bytes.hpp"
#include "io/limits.hpp"

namespace isopleth {
namespace {

// For samples that are narrower than their type.
template <class T>
void widen_tiff_row(std::byte* from, int bits, std::size_t count, T* to) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto* halves = reinterpret_cast<const std::uint16_t*>(from);
    std::transform(halves, halves + count, to, float_from_half);
  } else {
    unpack_bits(from, bits, count, to);
    if constexpr (std::is_signed_v<T>) {
      const std::int64_t sign = std::int64_t{1} << (bits - 1);
      for (T& value : std::span(to, count)) value = static_cast<T>((value ^ sign) - sign);
    }
  }
}

template <class T>
void sum_tiff_differences(std::span<T> row, int samples, int bits) {
  if constexpr (std::is_integral_v<T>) {
    const std::int64_t mask = (std::int64_t{1} << bits) - 1;
    const std::int64_t half = std::is_signed_v<T> ? mask / 2 + 1 : 0;
    for (std::size_t i = samples; i < row.size(); ++i) {
      row[i] = static_cast<T>(((half + row[i] + row[i - samples]) & mask) - half);
    }
  }
}

// The running sums stay in a register, where libtiff reads each one back from memory. That saves a
// quarter of the time of reading a deflated image of 16 bits.
template <int Samples>
void sum_short_differences(std::byte* values, std::size_t size, std::size_t row_size) {
  for (std::byte* row = values; row < values + size; row += row_size) {
    std::array<std::uint16_t, Samples> sums{};
    for (std::byte* pixel = row; pixel < row + row_size; pixel += sizeof(sums)) {
      std::array<std::uint16_t, Samples> steps{};
      std::memcpy(steps.data(), pixel, sizeof(steps));
      for (int c = 0; c < Samples; ++c) sums[c] += steps[c];
      std::memcpy(pixel, sums.data(), sizeof(sums));
    }
  }
}

// By the number of samples, from 1.
constexpr std::array short_summers{sum_short_differences<1>, sum_short_differences<2>,
                                   sum_short_differences<3>, sum_short_differences<4>};

// libtiff drops the predictor tag of an uncompressed page.
bool has_horizontal_predictor(const TiffEntries& entries) {
  const std::string value = entries.bytes(TIFFTAG_PREDICTOR);
  return value.size() <= 4 &&
         number_at(value, 0, value.size(), entries.order()) == PREDICTOR_HORIZONTAL;
}

std::size_t tiff_row_size(const TiffPage& page) {
  return (page.block_shape.width * (page.planar ? 1 : page.samples) * page.bits + 7) / 8;
}

double most_tiff_expansion(int compression) {
  switch (compression) {
    case COMPRESSION_NONE:
      return 1;
    case COMPRESSION_PACKBITS:
      return 64;
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_DEFLATE:
      return deflate_expansion;
    case COMPRESSION_LZW:
      return 4096;
    default:
      return std::numeric_limits<double>::infinity();
  }
}

}  // namespace

void TiffBlockDecoder::enter(const TiffPage& page) {
  if (entered_ == page.directory_offset) return;
  if (TIFFCurrentDirOffset(tiff_.get()) != page.directory_offset) {
    tiff_.check(TIFFSetSubDirectory(tiff_.get(), page.directory_offset) == 1);
  }
  if (!page.converted && tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) {
    tiff_.set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  // libtiff undoes the predictor only for whole bytes.
  holds_differences_ = page.bits % 8 != 0 && has_horizontal_predictor({tiff_, file_});
  const TIFFField* predictor = TIFFFindField(tiff_.get(), TIFFTAG_PREDICTOR, TIFF_ANY);
  const bool predicts = predictor != nullptr && TIFFFieldIsAnonymous(predictor) == 0;
  const std::size_t samples = page.planar ? 1 : page.samples;
  const bool short_differences =
      predicts && page.bits == 16 && samples - 1 < short_summers.size() &&
      tiff_.field<std::uint16_t>(TIFFTAG_PREDICTOR) == PREDICTOR_HORIZONTAL;
  sum_rows_ = short_differences ? short_summers[samples - 1] : nullptr;
  if (short_differences || (holds_differences_ && predicts)) {
    tiff_.set(TIFFTAG_PREDICTOR, PREDICTOR_NONE);
  }
  entered_ = page.directory_offset;
  strip_ = -1;
}

void TiffBlockDecoder::check_stored_size(const TiffPage& page, std::int64_t index,
                                         double decoded_size) {
  const int compression = tiff_.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  const double offset = TIFFGetStrileOffset(tiff_.get(), index);
  // YCbCr may store a third of its samples.
  const double least = decoded_size / most_tiff_expansion(compression) / (page.converted ? 3 : 1);
  check_fits_file(least, file_.size(), page.shape);
  // In the words of a block that ends early: threads may reach either first.
  if (offset + least > file_.size()) throw_truncated();
}

void TiffBlockDecoder::fill_sparse(const TiffPage& page, const TiffBlock& block, std::byte* to,
                                   const Strides& strides) {
  visit_type(page.type, [&]<class T>(T value) {
    using Limits = std::numeric_limits<T>;
    if (nodata_ && *nodata_ >= Limits::lowest() &&
        *nodata_ < static_cast<double>(Limits::max()) + 1) {
      value = static_cast<T>(*nodata_);
    }
    if (nodata_ && !std::isfinite(*nodata_)) value = Limits::quiet_NaN();
    copy_pixels(&value, {}, to, strides, block.shape, block.samples, sizeof(T));
  });
}

void TiffBlockDecoder::convert_to_rgb(const TiffBlock& block, std::byte* to,
                                      const Strides& strides) {
  constexpr int packed_size = sizeof(std::uint32_t);
  auto* pixels = scratch_.take<std::uint32_t>(block.shape.pixels());
  TIFFRGBAImage converter{};
  char cause[1024] = "";
  if (TIFFRGBAImageBegin(&converter, tiff_.get(), 1, cause) == 0) {
    throw Error(std::string("its colors cannot be converted to RGB: ") + cause);
  }
  converter.req_orientation = converter.orientation;
  converter.row_offset = block.y;
  converter.col_offset = block.x;
  const int status = TIFFRGBAImageGet(&converter, pixels, block.shape.width, block.shape.height);
  TIFFRGBAImageEnd(&converter);
  tiff_.check(status == 1);
  if (std::endian::native == std::endian::big) TIFFSwabArrayOfLong(pixels, block.shape.pixels());
  copy_pixels(pixels, Strides::dense(block.shape, packed_size, 1), to, strides, block.shape, 3, 1);
}

void TiffBlockDecoder::decode(const TiffPage& page, std::int64_t index, std::byte* to,
                              const Strides& strides) {
  enter(page);
  scratch_.reset();
  TIFF* tiff = tiff_.get();
  const TiffBlock block = page.block(index);
  if (is_sparse(tiff_, index)) return fill_sparse(page, block, to, strides);
  const std::size_t row_size = tiff_row_size(page);
  const std::int64_t rows = page.tiled ? page.block_shape.height : block.shape.height;
  check_stored_size(page, index, static_cast<double>(row_size) * rows);
  check_fits_memory(static_cast<double>(row_size) * rows, page.block_shape);
  if (page.converted) return convert_to_rgb(block, to, strides);

  const std::size_t value_size = size_of(page.type);
  const bool whole_values = page.bits == static_cast<int>(8 * value_size);
  const bool uncut = !page.tiled || block.shape == page.block_shape;
  const bool in_place =
      uncut && whole_values && is_dense(strides, block.shape, block.samples, value_size);
  const tmsize_t size = row_size * rows;
  std::byte* stored = in_place ? to : scratch_.take<std::byte>(size);
  if (page.shift != 0) {
    read_shifted(page, TIFFGetStrileOffset(tiff, index), stored, size);
  } else {
    const auto read = page.tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    tiff_.check(read(tiff, index, stored, size) == size);
  }
  if (sum_rows_ != nullptr) sum_rows_(stored, size, row_size);
  if (!in_place) unpack(page, block, stored, to, strides);
}

void TiffBlockDecoder::decode_rows(const TiffPage& page, const TiffBlock& rows, std::byte* to,
                                   const Strides& strides) {
  enter(page);
  const std::int64_t strip_rows = page.block_shape.height;
  const std::int64_t strips = divide_up(page.shape.height, strip_rows);
  const std::size_t row_size = tiff_row_size(page);
  TiffBlock line = rows;
  line.shape.height = 1;
  for (std::int64_t y = rows.y; y < rows.y + rows.shape.height; ++y, to += strides.y) {
    const std::int64_t strip = rows.first_sample * strips + y / strip_rows;
    const double strip_size = static_cast<double>(row_size) * page.block(strip).shape.height;
    if (is_sparse(tiff_, strip)) {
      // Nothing in the file bounds what such a strip claims.
      check_fits_memory(strip_size, page.block_shape);
      fill_sparse(page, line, to, strides);
      continue;
    }
    if (std::exchange(strip_, strip) != strip || row_ > y) {
      check_stored_size(page, strip, strip_size);
      row_ = y - y % strip_rows;
    }
    scratch_.reset();
    auto* stored = scratch_.take<std::byte>(row_size);
    if (page.shift != 0) {
      read_shifted(page, TIFFGetStrileOffset(tiff_.get(), strip) + y % strip_rows * row_size,
                   stored, row_size);
      strip_ = -1;
    }
    for (; page.shift == 0 && row_ <= y; ++row_) {
      const bool decoded = TIFFReadScanline(tiff_.get(), stored, row_, rows.first_sample) == 1;
      if (!decoded) {
        const double offset = TIFFGetStrileOffset(tiff_.get(), strip);
        check_fits_file(offset + TIFFGetStrileByteCount(tiff_.get(), strip), file_.size(),
                        page.shape);
      }
      tiff_.check(decoded);
      if (row_ % rows.shape.height == 0) tiff_.release_mapped_pages();
    }
    if (sum_rows_ != nullptr) sum_rows_(stored, row_size, row_size);
    unpack(page, line, stored, to, strides);
  }
  file_.check_unchanged();
}

void TiffBlockDecoder::read_shifted(const TiffPage& page, std::uint64_t offset, std::byte* to,
                                    std::int64_t size) {
  check_fits_file(static_cast<double>(offset) + page.shift + size, file_.size(), page.shape);
  tiff_.check(file_.read_at(offset + page.shift, to, size) == size);
  const int value_size = page.bits / 8;
  if (TIFFIsByteSwapped(tiff_.get()) == 0) return;
  for (std::byte* value = to; value < to + size; value += value_size)
    std::reverse(value, value + value_size);
}

void TiffBlockDecoder::unpack(const TiffPage& page, const TiffBlock& block, std::byte* stored,
                              std::byte* to, const Strides& strides) {
  const std::size_t value_size = size_of(page.type);
  const std::size_t row_size = tiff_row_size(page);
  Strides from = Strides::dense(block.shape, block.samples, value_size);
  if (page.bits == static_cast<int>(8 * value_size)) {
    from.y = row_size;
    return copy_pixels(stored, from, to, strides, block.shape, block.samples, value_size);
  }
  // libtiff puts whole bytes in the machine's order, but odd depths start with their highest bit.
  if (page.bits == 24 && (std::endian::native == std::endian::little) != page.big_endian_triples) {
    TIFFSwabArrayOfTriples(reinterpret_cast<std::uint8_t*>(stored),
                           row_size * block.shape.height / 3);
  }
  visit_type(page.type, [&]<class T>(T) {
    const Shape line{.height = 1, .width = block.shape.width};
    T* row = scratch_.take<T>(line.width * block.samples);
    for (std::int64_t y = 0; y < block.shape.height; ++y) {
      widen_tiff_row(stored + y * row_size, page.bits, line.width * block.samples, row);
      if (holds_differences_) {
        sum_tiff_differences(std::span(row, line.width * block.samples), block.samples, page.bits);
      }
      copy_pixels(row, from, to + y * strides.y, strides, line, block.samples, value_size);
    }
  });
}

}  // namespace isopleth
