// libpng deflates on one thread, so the few chunks that a PNG needs are put together here.

#include <fmt/core.h>
#include <libdeflate.h>
#include <png.h>
#include <zlib.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "image/copy.hpp"
#include "image/tile.hpp"
#include "io/codecs.hpp"
#include "io/deflate_piece.hpp"
#include "io/palette.hpp"
#include "io/resolution.hpp"

namespace isopleth {
namespace {

std::string png_number(std::uint32_t value) {
  return {char(value >> 24), char(value >> 16), char(value >> 8), char(value)};
}

std::string png_resolution_chunk(const Geometry& geometry) {
  if (!geometry.spacing) return {};
  const auto [z, y, x] = *geometry.spacing;
  const std::optional<double> unit = millimeters_per_unit(geometry);
  constexpr double aspect_precision = 1e6;
  const double length = unit ? millimeters_per_meter / *unit : aspect_precision * x;
  const double across = std::round(length / x);
  const double down = std::round(length / y);
  if (!(across >= 1 && down >= 1 && std::max(across, down) <= PNG_UINT_31_MAX)) return {};
  return png_chunk("pHYs", png_number(across) + png_number(down) + char(unit.has_value()));
}

// Unlike the resolution, this is the size of a pixel in the scene. It is in meters.
std::string png_scale_chunk(const Geometry& geometry) {
  const std::optional<double> unit = millimeters_per_unit(geometry);
  if (!geometry.spacing || !unit) return {};
  const auto [z, y, x] = *geometry.spacing;
  const double meters = *unit / millimeters_per_meter;
  return png_chunk("sCAL", fmt::format("\1{:.12g}{}{:.12g}", x * meters, '\0', y * meters));
}

// Each step joins neighbors, so that the loop is one of shifts on 16-bit lanes.
void pack_png_row(std::uint8_t* row, std::size_t count, int bits) {
  for (; bits < 8; bits *= 2) {
    row[count] = 0;
    count = (count + 1) / 2;
    const auto scale = static_cast<std::uint8_t>(1 << bits);
    for (std::size_t i = 0; i < count; ++i) row[i] = row[2 * i] * scale + row[2 * i + 1];
  }
}

// The rows of an image as PNG stores them.
class PngRows {
 public:
  PngRows(const ImageView& image, bool labels) : image_(image) {
    const bool single_bytes = image.channels == 1 && size_of(image.type) == 1;
    bits_ = 8 * size_of(image.type);
    if (single_bytes && image.type == PixelType::boolean) bits_ = 1;
    if (single_bytes && labels) {
      palette_ = true;
      bits_ = std::bit_ceil<unsigned>(std::bit_width(used_bits() | 1U));
    }
    row_size_ = (image.shape.width * image.channels * bits_ + 7) / 8;
  }

  std::size_t row_size() const { return row_size_; }

  std::string header_chunks() const {
    const int color_type = palette_               ? PNG_COLOR_TYPE_PALETTE
                           : image_.channels == 3 ? PNG_COLOR_TYPE_RGB
                                                  : PNG_COLOR_TYPE_GRAY;
    std::string chunks =
        png_chunk("IHDR", png_number(image_.shape.width) + png_number(image_.shape.height) +
                              std::string{char(bits_), char(color_type), 0, 0, 0});
    if (!palette_) return chunks;
    std::string colors;
    for (int label = 0; label < 1 << bits_; ++label) {
      for (const std::uint8_t part : label_color(label)) colors += char(part);
    }
    return chunks + png_chunk("PLTE", colors);
  }

  /// Each row less the one above, which turns the inside of a region into a run of zeros.
  std::vector<std::uint8_t> filtered(std::int64_t first, std::int64_t count) const {
    const std::size_t size = row_size_;
    std::vector<std::uint8_t> rows(count * (size + 1));
    std::vector<std::uint8_t> row = row_buffer();
    std::vector<std::uint8_t> above = row_buffer();
    if (first > 0) encode_row(first - 1, above.data());
    for (std::int64_t y = 0; y < count; ++y) {
      encode_row(first + y, row.data());
      std::uint8_t* to = &rows[y * (size + 1)];
      *to++ = PNG_FILTER_VALUE_UP;
      std::transform(row.data(), row.data() + size, above.data(), to, std::minus<std::uint8_t>());
      row.swap(above);
    }
    return rows;
  }

 private:
  std::size_t row_values() const { return image_.shape.width * image_.channels; }

  std::vector<std::uint8_t> row_buffer() const {
    return std::vector<std::uint8_t>(row_values() * size_of(image_.type) + 1);
  }

  void copy_row(std::int64_t y, std::uint8_t* to) const {
    const Shape row{.height = 1, .width = image_.shape.width};
    const std::size_t size = size_of(image_.type);
    copy_pixels(static_cast<const std::byte*>(image_.data) + y * image_.strides.y, image_.strides,
                to, Strides::dense(row, image_.channels, size), row, image_.channels, size);
    if (image_.type != PixelType::boolean) return;
    for (std::uint8_t& value : std::span(to, row_values())) value = value != 0;
  }

  void encode_row(std::int64_t y, std::uint8_t* to) const {
    copy_row(y, to);
    const std::size_t values = row_values();
    if (bits_ < 8) pack_png_row(to, values, bits_);
    if (bits_ == 16 && std::endian::native == std::endian::little) {
      for (std::size_t i = 0; i < values; ++i) std::swap(to[2 * i], to[2 * i + 1]);
    }
  }

  std::uint8_t used_bits() const {
    std::vector<std::uint8_t> row = row_buffer();
    std::uint8_t used = 0;
    for (std::int64_t y = 0; y < image_.shape.height; ++y) {
      copy_row(y, row.data());
      for (const std::uint8_t value : row) used |= value;
    }
    return used;
  }

  const ImageView& image_;
  bool palette_ = false;
  int bits_ = 8;
  std::size_t row_size_ = 0;
};

struct PngPiece {
  std::string chunk;
  std::uint32_t adler = 0;
  std::size_t filtered_size = 0;
};

}  // namespace

std::string png_chunk(std::string_view type, std::string_view data) {
  std::string chunk = png_number(data.size()).append(type).append(data);
  return chunk += png_number(libdeflate_crc32(0, &chunk[4], chunk.size() - 4));
}

std::string png_obstacle(const Shape& shape, PixelType type, int channels) {
  // libpng, and so most programs, read no larger image.
  constexpr std::int64_t longest_side = 1'000'000;
  if (shape.frames > 1) return "a time series";
  if (shape.depth > 1) return "a volume";
  if (type != PixelType::uint8 && type != PixelType::uint16 && type != PixelType::boolean) {
    return fmt::format("{} values", name_of(type));
  }
  if (channels != 1 && channels != 3) return fmt::format("{} channels", channels);
  if (std::max(shape.height, shape.width) > longest_side) {
    return fmt::format("a side of more than {} pixels", longest_side);
  }
  return {};
}

void encode_png(StagedFile& file, const ImageView& image, const Geometry& geometry,
                const WriteOptions& options) {
  constexpr std::int64_t piece_size = 1 << 18;
  const PngRows rows(image, options.labels);
  const std::int64_t height = image.shape.height;
  const std::int64_t piece_rows = piece_size / rows.row_size() + 1;
  const std::int64_t pieces = divide_up(height, piece_rows);

  file.append("\x89PNG\r\n\x1a\n" + rows.header_chunks() + png_resolution_chunk(geometry) +
              png_scale_chunk(geometry) + png_chunk("IDAT", std::string(zlib_header)));
  std::uint32_t adler = 1;
  encode_in_order(
      pieces, worker_count(options.threads, pieces / 2),
      [&](std::int64_t index, int) {
        const std::int64_t first = index * piece_rows;
        const auto bytes = rows.filtered(first, std::min(piece_rows, height - first));
        return PngPiece{png_chunk("IDAT", deflate_piece(bytes)),
                        libdeflate_adler32(1, bytes.data(), bytes.size()), bytes.size()};
      },
      [&](std::int64_t, const PngPiece& piece) {
        file.append(piece.chunk);
        adler = adler32_combine(adler, piece.adler, piece.filtered_size);
      });
  file.append(png_chunk("IDAT", zlib_ending(adler)) + png_chunk("IEND", ""));
}

}  // namespace isopleth
