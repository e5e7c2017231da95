#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"
#include "io/resolution.hpp"

namespace isopleth {
namespace {

enum BmpCompression {
  bmp_plain = 0,
  bmp_rle8 = 1,
  bmp_rle4 = 2,
  bmp_fields = 3,
  bmp_alpha_fields = 6
};

struct BmpHeader {
  Shape shape;
  bool top_down = false;
  int bits = 0;
  std::uint32_t compression = bmp_plain;
  std::size_t pixel_offset = 0;
  /// Of red, green, blue and alpha.
  std::array<std::uint32_t, 4> masks{0xff0000, 0xff00, 0xff, 0};
  std::vector<std::array<std::uint16_t, 4>> palette;
  Geometry geometry;

  bool has_runs() const { return compression == bmp_rle8 || compression == bmp_rle4; }
  std::size_t row_size() const { return (shape.width * bits + 31) / 32 * 4; }
  std::int64_t row_in_image(std::int64_t row) const {
    return top_down ? row : shape.height - 1 - row;
  }
};

void check_bmp_encoding(const BmpHeader& header) {
  const auto is = [&](std::uint32_t compression, std::initializer_list<int> depths) {
    return header.compression == compression && std::ranges::count(depths, header.bits) > 0;
  };
  if (is(bmp_plain, {1, 2, 4, 8, 16, 24, 32}) || is(bmp_rle8, {8}) || is(bmp_rle4, {4}) ||
      is(bmp_fields, {16, 32}) || is(bmp_alpha_fields, {16, 32})) {
    return;
  }
  throw Error(fmt::format("BMP with {} bits and compression {} cannot be read; save it as PNG",
                          header.bits, header.compression));
}

BmpHeader read_bmp_header(std::string_view bytes) {
  constexpr std::size_t file_header_size = 14;
  constexpr std::size_t os2_header_size = 12;
  constexpr std::size_t header_size_with_alpha = 56;
  BmpHeader header;
  header.pixel_offset = number_at(bytes, 10, 4);
  const std::size_t size = number_at(bytes, file_header_size, 4);
  // Headers grew at their end, and a field that is absent is 0.
  const auto field = [&](std::size_t offset, std::size_t length) {
    return offset + length <= size ? number_at(bytes, file_header_size + offset, length) : 0;
  };
  const bool os2 = size == os2_header_size;
  const std::int64_t height = static_cast<std::int32_t>(os2 ? field(6, 2) : field(8, 4));
  header.shape = {.height = std::abs(height), .width = field(4, os2 ? 2 : 4)};
  header.top_down = height < 0;
  header.bits = field(os2 ? 10 : 14, 2);
  header.compression = field(16, 4);
  header.geometry = geometry_from_resolution(field(24, 4), field(28, 4), millimeters_per_meter);
  check_bmp_encoding(header);

  if (header.compression >= bmp_fields) {
    constexpr std::size_t masks_offset = 54;
    const bool alpha = header.compression == bmp_alpha_fields || size >= header_size_with_alpha;
    for (int c = 0; c < (alpha ? 4 : 3); ++c)
      header.masks[c] = number_at(bytes, masks_offset + 4 * c, 4);
  } else if (header.bits == 16) {
    header.masks = {0x7c00, 0x3e0, 0x1f, 0};
  }
  if (header.bits <= 8) {
    const std::size_t count =
        std::min(field(32, 4) == 0 ? UINT32_MAX : field(32, 4), 1U << header.bits);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t at = file_header_size + size + i * (os2 ? 3 : 4);
      if (at >= header.pixel_offset) break;
      const auto part = [&](int c) {
        return static_cast<std::uint16_t>(number_at(bytes, at + c, 1));
      };
      header.palette.push_back({part(2), part(1), part(0), UINT8_MAX});
    }
  }
  return header;
}

void decode_bmp_runs(std::string_view data, const BmpHeader& header,
                     std::span<std::uint8_t> indices) {
  enum Escape { end_of_row, end_of_image, jump };
  std::ranges::fill(indices, 0);
  std::size_t at = 0;
  std::int64_t x = 0;
  std::int64_t y = 0;
  const auto next = [&] { return number_at(data, at++, 1); };
  // Writers often encode a row's padding too.
  const auto put = [&](std::uint32_t byte, std::uint32_t i) {
    const std::uint32_t index = header.bits == 8 ? byte : i % 2 == 0 ? byte >> 4 : byte & 15;
    if (x < header.shape.width) indices[header.row_in_image(y) * header.shape.width + x] = index;
    ++x;
  };
  while (y < header.shape.height) {
    const std::uint32_t count = next();
    const std::uint32_t value = next();
    if (count > 0) {
      for (std::uint32_t i = 0; i < count; ++i) put(value, i);
    } else if (value == end_of_row) {
      x = 0;
      ++y;
    } else if (value == end_of_image) {
      return;
    } else if (value == jump) {
      x += next();
      y += next();
    } else {
      for (std::uint32_t i = 0, byte = 0; i < value; ++i) {
        if (header.bits == 8 || i % 2 == 0) byte = next();
        put(byte, i);
      }
      at += at % 2;
    }
  }
}

// Fields of fewer than 8 bits are stretched, or the 6 bits of green would outweigh the 5 of red.
template <class T>
void decode_bmp_fields(std::string_view row, const BmpHeader& header, int channels, T* to) {
  const int size = header.bits / 8;
  for (int c = 0; c < channels; ++c) {
    const std::uint32_t mask = header.masks[c];
    const int shift = mask == 0 ? 0 : std::countr_zero(mask);
    const std::uint32_t most = std::max(1U, mask >> shift);
    for (std::int64_t x = 0; x < header.shape.width; ++x) {
      const std::uint32_t value = (number_at(row, x * size, size) & mask) >> shift;
      to[x * channels + c] = most < UINT8_MAX ? value * UINT8_MAX / most : value;
    }
  }
}

void decode_bmp_rows(std::string_view data, const BmpHeader& header, Image& image) {
  const std::int64_t width = header.shape.width;
  const int channels = image.channels();
  for (std::int64_t y = 0; y < header.shape.height; ++y) {
    const std::string_view row = data.substr(y * header.row_size());
    const std::size_t start = header.row_in_image(y) * width * channels;
    if (image.type() == PixelType::uint16) {
      decode_bmp_fields(row, header, channels, &image.values<std::uint16_t>()[start]);
      continue;
    }
    std::uint8_t* to = &image.values<std::uint8_t>()[start];
    if (header.bits <= 8) {
      unpack_bits(row.data(), header.bits, width, to);
    } else if (header.bits == 24) {
      for (std::int64_t i = 0; i < 3 * width; i += 3)
        std::reverse_copy(&row[i], &row[i] + 3, to + i);
    } else {
      decode_bmp_fields(row, header, channels, to);
    }
  }
}

// Many writers declare an alpha channel and leave it 0.
template <class T>
void make_unused_bmp_alpha_opaque(std::span<T> rgba) {
  for (std::size_t i = 3; i < rgba.size(); i += 4) {
    if (rgba[i] != 0) return;
  }
  for (std::size_t i = 3; i < rgba.size(); i += 4) rgba[i] = 1;
}

}  // namespace

StoredImage decode_bmp(const InputFile& file, const ReadOptions&) {
  const std::string bytes = file.contents();
  const BmpHeader header = read_bmp_header(bytes);
  const Shape& shape = header.shape;
  // A run of two bytes covers 255 pixels at most; the margin is for files that jump over areas.
  const double least_bytes =
      header.has_runs()
          ? (shape.height - 1.0) * shape.width / deflate_expansion
          : (shape.height - 1.0) * header.row_size() + shape.width * header.bits / 8.0;
  check_fits_file(header.pixel_offset + std::max(0.0, least_bytes), bytes.size(), shape);

  int field_bits = 0;
  for (const std::uint32_t mask : header.masks)
    field_bits = std::max(field_bits, std::popcount(mask));
  if (field_bits > 16)
    throw Error(fmt::format("BMP with {}-bit colors cannot be read", field_bits));
  const bool alpha = header.masks[3] != 0;
  StoredImage stored;
  stored.image = allocate_claimed(field_bits > 8 ? PixelType::uint16 : PixelType::uint8, shape,
                                  header.bits <= 8 ? 1 : 3 + int{alpha});
  stored.image.geometry = header.geometry;
  if (header.bits <= 8) {
    stored.meaning.model = SampleMeaning::Model::palette;
    stored.meaning.palette = header.palette;
  }
  const std::string_view data = std::string_view(bytes).substr(header.pixel_offset);
  if (header.has_runs()) {
    decode_bmp_runs(data, header, stored.image.values<std::uint8_t>());
  } else {
    decode_bmp_rows(data, header, stored.image);
  }
  if (alpha) {
    stored.meaning.alpha_channel = 3;
    field_bits > 8 ? make_unused_bmp_alpha_opaque(stored.image.values<std::uint16_t>())
                   : make_unused_bmp_alpha_opaque(stored.image.values<std::uint8_t>());
  }
  return stored;
}

}  // namespace isopleth
