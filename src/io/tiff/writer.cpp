#include "io/tiff/writer.hpp"
#include "io/deflate_piece.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <cstring>
#include <memory>

#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "io/codecs.hpp"
#include "io/ordered_blocks.hpp"
#include "io/palette.hpp"
#include "io/tiff/metadata.hpp"
#include "io/tiff/ome.hpp"

namespace isopleth {
namespace {

// The header comes first, so this must allow for data that does not compress.
bool needs_big_tiff(const TiffPage& page, std::int64_t pages) {
  constexpr double directory_size = 4096;
  constexpr double most_growth = 1.01;
  const double values =
      static_cast<double>(page.block_count()) * page.block_shape.pixels() * page.samples;
  return pages * (values * size_of(page.type) * most_growth + directory_size) > UINT32_MAX;
}

void write_tiff_label_palette(TiffHandle& tiff) {
  constexpr int widening = 257;
  std::array<std::array<std::uint16_t, 256>, 3> parts{};
  for (int label = 0; label < 256; ++label) {
    for (int c = 0; c < 3; ++c) parts[c][label] = label_color(label)[c] * widening;
  }
  tiff.set(TIFFTAG_COLORMAP, parts[0].data(), parts[1].data(), parts[2].data());
}

void write_tiff_page_tags(TiffHandle& tiff, const TiffPage& page, bool colored_labels) {
  const auto set_length = [&](std::uint32_t tag, std::uint32_t length) { tiff.set(tag, length); };
  set_length(TIFFTAG_IMAGEWIDTH, page.shape.width);
  set_length(TIFFTAG_IMAGELENGTH, page.shape.height);
  set_length(page.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, page.block_shape.height);
  if (page.tiled) set_length(TIFFTAG_TILEWIDTH, page.block_shape.width);
  const bool is_signed = visit_type(page.type, []<class T>(T) { return std::is_signed_v<T>; });
  tiff.set(TIFFTAG_SAMPLEFORMAT, is_float(page.type) ? SAMPLEFORMAT_IEEEFP
                                 : is_signed         ? SAMPLEFORMAT_INT
                                                     : SAMPLEFORMAT_UINT);
  tiff.set(TIFFTAG_BITSPERSAMPLE, page.bits);
  tiff.set(TIFFTAG_SAMPLESPERPIXEL, page.samples);
  tiff.set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  tiff.set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);

  const bool rgb = page.samples == 3;
  const bool palette = colored_labels && page.samples == 1 && page.bits == 8 && !is_signed;
  tiff.set(TIFFTAG_PHOTOMETRIC, rgb       ? PHOTOMETRIC_RGB
                                : palette ? PHOTOMETRIC_PALETTE
                                          : PHOTOMETRIC_MINISBLACK);
  if (palette) write_tiff_label_palette(tiff);
  if (!rgb && page.samples > 1) {
    const std::vector<std::uint16_t> kinds(page.samples - 1, EXTRASAMPLE_UNSPECIFIED);
    tiff.set(TIFFTAG_EXTRASAMPLES, page.samples - 1, kinds.data());
  }
}

class TiffBlockEncoder {
 public:
  std::string encode(const TiffContent& content, const TiffPage& page, std::int64_t index) {
    const std::int64_t plane = index / page.block_count();
    const TiffBlock block = page.block(index % page.block_count());
    const Shape& stored = page.tiled ? page.block_shape : block.shape;
    const Strides strides = Strides::dense(stored, page.samples, size_of(page.type));
    pixels_.resize(strides.z);
    if (stored != block.shape) std::ranges::fill(pixels_, std::byte{0});
    content.fill({plane / content.shape.depth, plane % content.shape.depth, block.y, block.x, 1,
                  block.shape.height, block.shape.width},
                 pixels_.data(), strides);
    if (page.type == PixelType::boolean) {
      for (std::byte& value : pixels_) value = std::byte{value != std::byte{0}};
    }
    // Labels and masks are runs, and looking for nothing else is several times as fast.
    if (page.samples == 1 && size_of(page.type) == 1) {
      const std::span bytes(reinterpret_cast<const std::uint8_t*>(pixels_.data()), pixels_.size());
      return std::string(zlib_header) + deflate_piece(bytes) +
             zlib_ending(libdeflate_adler32(1, bytes.data(), bytes.size()));
    }
    if (!compressor_) throw std::bad_alloc();
    packed_.resize(libdeflate_zlib_compress_bound(compressor_.get(), pixels_.size()));
    return packed_.substr(
        0, libdeflate_zlib_compress(compressor_.get(), pixels_.data(), pixels_.size(),
                                    packed_.data(), packed_.size()));
  }

 private:
  static constexpr int fastest_level = 1;
  std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor_{
      libdeflate_alloc_compressor(fastest_level), libdeflate_free_compressor};
  std::vector<std::byte> pixels_;
  std::string packed_;
};

}  // namespace

TiffPage plan_tiff_page(const TiffContent& content) {
  // ImageJ reads no tiles, so they are kept for pages that viewers must open in parts.
  constexpr std::int64_t most_pixels_in_strips = 1 << 26;
  constexpr std::int64_t tile_side = 512;
  constexpr std::int64_t strip_size = 1 << 18;
  TiffPage page;
  page.shape = {.height = content.shape.height, .width = content.shape.width};
  page.samples = content.channels;
  page.type = content.type;
  page.bits = 8 * size_of(content.type);
  page.tiled = page.shape.pixels() > most_pixels_in_strips;
  const std::int64_t row_size = page.shape.width * page.samples * size_of(page.type);
  page.block_shape =
      page.tiled
          ? Shape{.height = tile_side, .width = tile_side}
          : Shape{.height = std::clamp<std::int64_t>(strip_size / row_size, 1, page.shape.height),
                  .width = page.shape.width};
  return page;
}

std::string pack_tiff_block(const TiffContent& content, std::int64_t index) {
  return TiffBlockEncoder().encode(content, plan_tiff_page(content), index);
}

void write_tiff_blocks(StagedFile& file, const TiffContent& content, const Geometry& geometry,
                       const WriteOptions& options) {
  const TiffPage page = plan_tiff_page(content);
  const std::int64_t pages = content.shape.frames * content.shape.depth;
  const std::int64_t page_blocks = page.block_count();
  // Only these get a palette: it helps in a GIS, but hides the numbers from OpenCV.
  const bool map_labels = options.labels && geometry.georeference;
  // Maps show left-out pixels as holes. Elsewhere 0 may be the background of a truth or a mask.
  const std::optional<double> nodata = map_labels ? 0 : content.nodata;
  const std::string ome =
      has_ome_extension(file.path())
          ? ome_description(content.shape, content.type, content.channels, geometry)
          : "";
  TiffHandle tiff(file, needs_big_tiff(page, pages));
  const auto write = [&](std::int64_t index, std::string bytes) {
    const std::int64_t block = index % page_blocks;
    if (block == 0) write_tiff_page_tags(tiff, page, map_labels);
    if (index == 0) write_tiff_metadata(tiff, content.shape, geometry, nodata, ome);
    const auto write_raw = page.tiled ? TIFFWriteRawTile : TIFFWriteRawStrip;
    tiff.check(write_raw(tiff.get(), block, bytes.data(), bytes.size()) == std::ssize(bytes));
    if (block == page_blocks - 1) tiff.check(TIFFWriteDirectory(tiff.get()) == 1);
  };
  if (content.packed) {
    for (std::int64_t i = 0; i < pages * page_blocks; ++i) write(i, content.packed(i));
    return;
  }
  const int workers = worker_count(options.threads, pages * page_blocks / 2);
  std::vector<TiffBlockEncoder> encoders(workers);
  encode_in_order(
      pages * page_blocks, workers,
      [&](std::int64_t index, int worker) { return encoders[worker].encode(content, page, index); },
      write);
}

std::string tiff_obstacle(const Shape& shape, PixelType, int channels) {
  if (channels > UINT16_MAX) return fmt::format("{} channels", channels);
  if (std::max(shape.height, shape.width) > UINT32_MAX) return "a side of 2^32 pixels or more";
  return {};
}

void encode_tiff(StagedFile& file, const ImageView& image, const Geometry& geometry,
                 const WriteOptions& options) {
  const auto fill = [&](const Box& box, std::byte* to, const Strides& strides) {
    const Strides& from = image.strides;
    const std::ptrdiff_t start =
        box.frame * from.frame + box.z * from.z + box.y * from.y + box.x * from.x;
    copy_pixels(static_cast<const std::byte*>(image.data) + start, from, to, strides,
                {.height = box.height, .width = box.width}, image.channels, size_of(image.type));
  };
  write_tiff_blocks(file, {image.shape, image.type, image.channels, image.nodata, fill}, geometry,
                    options);
}

}  // namespace isopleth
