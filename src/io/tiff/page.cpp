#include "io/tiff/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "image/tile.hpp"
#include "io/tiff/handle.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

[[noreturn]] void refuse_tiff(const std::string& feature) {
  throw Error("TIFF with " + feature +
              " cannot be read; save it as gray or RGB, with deflate or LZW");
}

PixelType tiff_pixel_type(int format, int bits) {
  using enum PixelType;
  if (format == SAMPLEFORMAT_IEEEFP) {
    if (bits != 16 && bits != 32 && bits != 64) refuse_tiff(fmt::format("{}-bit floats", bits));
    return bits == 64 ? float64 : float32;
  }
  if (format > SAMPLEFORMAT_VOID) refuse_tiff("complex values");
  if (bits < 1 || (bits > 32 && bits != 64)) refuse_tiff(fmt::format("{}-bit integers", bits));
  const int size_class = std::bit_width((bits - 1U) / 8);
  if (format == SAMPLEFORMAT_INT) return std::array{int8, int16, int32, int64}[size_class];
  return bits == 1 ? boolean : std::array{uint8, uint16, uint32, uint64}[size_class];
}

std::vector<std::array<std::uint16_t, 4>> tiff_palette(TiffHandle& tiff, int bits) {
  std::uint16_t* red = nullptr;
  std::uint16_t* green = nullptr;
  std::uint16_t* blue = nullptr;
  tiff.check(bits <= 16 && TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &red, &green, &blue) == 1);
  std::vector<std::array<std::uint16_t, 4>> palette(std::size_t{1} << bits);
  // Writers widen 8-bit colors by 256 or by 257, and old ones not at all.
  bool widened = true;
  for (std::size_t i = 0; i < palette.size(); ++i) {
    palette[i] = {red[i], green[i], blue[i], UINT16_MAX};
    for (const int value : palette[i]) widened = widened && (value % 256 == 0 || value % 257 == 0);
  }
  for (auto& color : palette) {
    for (std::uint16_t& value : color) value >>= widened ? 8 : 0;
  }
  return palette;
}

std::optional<int> tiff_alpha_channel(const TiffHandle& tiff, int samples, int colors, bool rgb) {
  std::uint16_t count = 0;
  std::uint16_t* kinds = nullptr;
  const bool declared = TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) == 1;
  // This is how OpenCV writes RGBA.
  if (!declared && rgb && samples == 4) return 3;
  for (int i = 0; i < count; ++i) {
    const bool alpha = kinds[i] == EXTRASAMPLE_ASSOCALPHA || kinds[i] == EXTRASAMPLE_UNASSALPHA;
    if (alpha && samples - count + i >= colors) return samples - count + i;
  }
  return std::nullopt;
}

void read_tiff_colors(TiffHandle& tiff, TiffPage& page) {
  using enum SampleMeaning::Model;
  SampleMeaning& meaning = page.meaning;
  const int photometric = tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const bool jpeg = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
  switch (photometric) {
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_RGB:
    case PHOTOMETRIC_MASK:
      break;
    case PHOTOMETRIC_MINISWHITE:
      meaning.model = min_is_white;
      break;
    case PHOTOMETRIC_PALETTE:
      meaning.model = palette;
      meaning.palette = tiff_palette(tiff, page.bits);
      page.type = page.bits > 8 ? PixelType::uint16 : PixelType::uint8;
      break;
    case PHOTOMETRIC_SEPARATED:
      if (page.samples >= 4 &&
          tiff.field<std::uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK) {
        meaning.model = cmyk;
      }
      break;
    case PHOTOMETRIC_YCBCR:
    case PHOTOMETRIC_CIELAB:
      if (page.samples == 1) break;
      if (page.samples != 3 || page.bits != 8) refuse_tiff("YCbCr or Lab that is not 3 x 8 bits");
      page.converted = photometric == PHOTOMETRIC_CIELAB || !jpeg || page.planar;
      page.planar = false;
      page.type = PixelType::uint8;
      break;
    case PHOTOMETRIC_LOGL:
    case PHOTOMETRIC_LOGLUV:
      refuse_tiff("SGI LogL or LogLuv encoding");
    default:
      refuse_tiff(fmt::format("photometric interpretation {}", photometric));
  }
  meaning.bits = page.bits;
  meaning.alpha_channel = tiff_alpha_channel(tiff, page.samples, meaning.model == cmyk ? 4 : 1,
                                             photometric == PHOTOMETRIC_RGB);
  if (meaning.model == palette && page.samples != (meaning.alpha_channel ? 2 : 1)) {
    refuse_tiff("a palette and further bands");
  }
}

}  // namespace

std::int64_t TiffPage::block_count() const {
  return divide_up(shape.height, block_shape.height) * divide_up(shape.width, block_shape.width) *
         (planar ? samples : 1);
}

TiffBlock TiffPage::block(std::int64_t index) const {
  const std::int64_t across = divide_up(shape.width, block_shape.width);
  const std::int64_t down = divide_up(shape.height, block_shape.height);
  const std::int64_t y = index / across % down * block_shape.height;
  const std::int64_t x = index % across * block_shape.width;
  const Shape cut{.height = std::min(block_shape.height, shape.height - y),
                  .width = std::min(block_shape.width, shape.width - x)};
  return {y, x, cut, static_cast<int>(index / across / down), planar ? 1 : samples};
}

std::vector<std::int64_t> TiffPage::blocks_under(const Box& box) const {
  const std::int64_t across = divide_up(shape.width, block_shape.width);
  const std::int64_t down = divide_up(shape.height, block_shape.height);
  std::vector<std::int64_t> indices;
  for (std::int64_t y = box.y / block_shape.height; y * block_shape.height < box.y + box.height;
       ++y) {
    for (std::int64_t x = box.x / block_shape.width; x * block_shape.width < box.x + box.width;
         ++x) {
      for (int plane = 0; plane < (planar ? samples : 1); ++plane) {
        indices.push_back((plane * down + y) * across + x);
      }
    }
  }
  return indices;
}

bool is_sparse(const TiffHandle& tiff, std::int64_t block) {
  return tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_OJPEG &&
         TIFFGetStrileByteCount(tiff.get(), block) == 0 &&
         TIFFGetStrileOffset(tiff.get(), block) == 0;
}

TiffPage describe_tiff_page(TiffHandle& tiff) {
  TiffPage page;
  page.directory_offset = TIFFCurrentDirOffset(tiff.get());
  page.shape = {.height = tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                .width = tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)};
  page.tiled = TIFFIsTiled(tiff.get()) != 0;
  page.block_shape = page.shape;
  if (page.tiled) {
    page.block_shape.height = tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH);
    page.block_shape.width = tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH);
  } else {
    page.block_shape.height = std::min<std::int64_t>(
        page.shape.height, tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP, UINT32_MAX));
  }
  tiff.check(page.block_shape.height > 0 && page.block_shape.width > 0);
  if (tiff.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) refuse_tiff("SGI volume tiles");
  const auto compression = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  if (TIFFIsCODECConfigured(compression) == 0) {
    const bool jpeg2000 =
        compression == COMPRESSION_JP2000 || compression == 33003 || compression == 33005;
    refuse_tiff(jpeg2000 ? "JPEG 2000 compression" : fmt::format("compression {}", compression));
  }
  page.samples = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  page.planar = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  page.bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  page.type = tiff_pixel_type(tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT), page.bits);
  read_tiff_colors(tiff, page);
  constexpr int row_codecs[] = {
      COMPRESSION_NONE, COMPRESSION_LZW,  COMPRESSION_ADOBE_DEFLATE, COMPRESSION_DEFLATE,
      COMPRESSION_ZSTD, COMPRESSION_LZMA, COMPRESSION_JPEG,          COMPRESSION_CCITTFAX4};
  page.has_rows = !page.tiled && !page.converted && std::ranges::count(row_codecs, compression) > 0;
  return page;
}

}  // namespace isopleth
