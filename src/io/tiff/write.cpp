#include "io/tiff/sink.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <cstring>
#include <memory>
#include <utility>

#include "image/copy.hpp"
#include "image/pixel_type.hpp"
#include "io/codecs.hpp"
#include "io/deflate_piece.hpp"
#include "io/mark.hpp"
#include "io/palette.hpp"
#include "io/tiff/metadata.hpp"
#include "io/tiff/ome.hpp"

namespace isopleth {
namespace {

// The header comes first, so this must allow for data that does not compress.
double most_tiff_bytes(const TiffPlan& plan) {
  constexpr double directory_size = 4096;
  constexpr double most_growth = 1.01;
  const TiffPage& page = plan.page;
  const auto blocks = static_cast<double>(plan.block_count());
  const double values = blocks * page.block_shape.pixels() * page.samples;
  const std::optional<TiffPlan> next = plan.next_level();
  return values * size_of(page.type) * most_growth + blocks / page.block_count() * directory_size +
         (next ? most_tiff_bytes(*next) : 0);
}

Strides strides_of_next_level(Strides strides) {
  strides.y *= TiffPlan::level_step;
  strides.x *= TiffPlan::level_step;
  return strides;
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
  std::string encode(const TiffPlan& plan, std::int64_t index, const TiffPlan::Fill& fill) {
    const TiffPage& page = plan.page;
    const std::int64_t plane = index / page.block_count() / plan.channel_pages;
    const TiffBlock block = page.block(index % page.block_count());
    const Shape& stored = page.tiled ? page.block_shape : block.shape;
    const Strides strides = Strides::dense(stored, page.samples, size_of(page.type));
    pixels_.resize(strides.z);
    if (stored != block.shape) std::ranges::fill(pixels_, std::byte{0});
    fill({plane / plan.shape.depth, plane % plan.shape.depth, block.y, block.x, 1,
          block.shape.height, block.shape.width},
         static_cast<int>(index / page.block_count() % plan.channel_pages), pixels_.data(),
         strides);
    if (page.type == PixelType::boolean) {
      for (std::byte& value : pixels_) value = std::byte{value != std::byte{0}};
    }
    // Labels and masks are runs, and looking for nothing else is several times as fast.
    if (page.samples == 1 && size_of(page.type) == 1) {
      // In pieces that stay in the cache.
      constexpr std::size_t piece_size = 1 << 18;
      std::string packed(zlib_header);
      std::uint32_t adler = 1;
      for (std::size_t at = 0; at < pixels_.size(); at += piece_size) {
        const std::span piece(reinterpret_cast<const std::uint8_t*>(&pixels_[at]),
                              std::min(piece_size, pixels_.size() - at));
        packed += deflate_piece(piece);
        adler = libdeflate_adler32(adler, piece.data(), piece.size());
      }
      return packed.append(zlib_ending(adler));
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

// Takes the compressed blocks in order.
class TiffWriter {
 public:
  TiffWriter(StagedFile& file, const TiffPlan& plan, const Geometry& geometry,
             std::optional<double> nodata, const WriteOptions& options)
      : tiff_(file, most_tiff_bytes(plan) > UINT32_MAX),
        map_labels_(options.labels && geometry.georeference) {
    const std::string ome = has_ome_extension(file.path())
                                ? ome_description(plan.shape, plan.page.type, plan.channels(),
                                                  plan.page.samples, geometry)
                                : "";
    // Maps show left-out pixels as holes. Elsewhere 0 may be the background of a truth or a mask.
    write_tiff_metadata(tiff_, plan.shape, plan.channel_pages, geometry, map_labels_ ? 0 : nodata,
                        ome, plan.page.tiled);
  }

  void add(const TiffPlan& level, std::int64_t index, std::string bytes) {
    const TiffPage& page = level.page;
    const std::int64_t block = index % page.block_count();
    if (block == 0) write_tiff_page_tags(tiff_, page, map_labels_);
    if (block == 0 && level.is_reduced) tiff_.set(TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE);
    const auto write_raw = page.tiled ? TIFFWriteRawTile : TIFFWriteRawStrip;
    tiff_.check(write_raw(tiff_.get(), block, bytes.data(), bytes.size()) == std::ssize(bytes));
    if (block == page.block_count() - 1) tiff_.check(TIFFWriteDirectory(tiff_.get()) == 1);
  }

 private:
  TiffHandle tiff_;
  // Only these get a palette: it helps in a GIS, but hides the numbers from OpenCV.
  bool map_labels_;
};

}  // namespace

TiffPlan::TiffPlan(const Shape& whole, PixelType type, int channels, const Geometry& geometry)
    : shape(whole) {
  // ImageJ wants a page for each channel, but for RGB; of 16 bits, it misreads a stack of that too.
  // GDAL wants a map's bands in one page.
  const bool is_plane = shape.frames * shape.depth == 1;
  const bool rgb =
      channels == 3 && (type == PixelType::uint8 || (type == PixelType::uint16 && is_plane));
  page.samples = rgb || geometry.georeference ? channels : 1;
  channel_pages = channels / page.samples;
  page.shape = {.height = shape.height, .width = shape.width};
  page.type = type;
  page.bits = 8 * size_of(type);
  const std::int64_t row_size = shape.width * page.samples * size_of(type);
  const double size = static_cast<double>(row_size) * shape.height;
  // ImageJ reads no tiles, so they are kept for slides and for pages too large for it anyway.
  constexpr std::int64_t tile_side = 512;
  page.tiled = size > INT32_MAX || (geometry.is_slide && is_plane && channel_pages == 1);
  // A streamed strip comes in a piece for each tile that it crosses, so large pages get tall ones.
  constexpr double most_strips = 256;
  const double strip_size = std::max<double>(1 << 18, size / most_strips);
  const auto rows = static_cast<std::int64_t>(strip_size) / row_size;
  page.block_shape = page.tiled ? Shape{.height = tile_side, .width = tile_side}
                                : Shape{.height = std::clamp<std::int64_t>(rows, 1, shape.height),
                                        .width = shape.width};
}

std::optional<TiffPlan> TiffPlan::next_level() const {
  if (!page.tiled || page.block_count() == 1 || block_count() > page.block_count()) return {};
  TiffPlan next = *this;
  next.shape = next.page.shape = {.height = divide_up(shape.height, level_step),
                                  .width = divide_up(shape.width, level_step)};
  next.is_reduced = true;
  return next;
}

std::string tiff_obstacle(const Shape& shape, PixelType, int channels) {
  if (channels > UINT16_MAX) return fmt::format("{} channels", channels);
  if (std::max(shape.height, shape.width) > UINT32_MAX) return "a side of 2^32 pixels or more";
  return {};
}

void encode_tiff(StagedFile& file, const ImageView& image, const Geometry& geometry,
                 const WriteOptions& options) {
  std::optional<TiffPlan> plan(std::in_place, image.shape, image.type, image.channels, geometry);
  Strides from = image.strides;
  const TiffPlan::Fill fill = [&](const Box& box, int channel, std::byte* to,
                                  const Strides& strides) {
    copy_pixels(
        static_cast<const std::byte*>(image.data) + box.offset(from) + channel * from.channel, from,
        to, strides, box.shape(), plan->page.samples, size_of(image.type));
  };
  TiffWriter writer(file, *plan, geometry, image.nodata, options);
  const int workers = worker_count(options.threads, plan->block_count() / 2);
  std::vector<TiffBlockEncoder> encoders(workers);
  for (; plan; plan = plan->next_level(), from = strides_of_next_level(from)) {
    encode_in_order(
        plan->block_count(), workers,
        [&](std::int64_t index, int worker) { return encoders[worker].encode(*plan, index, fill); },
        [&](std::int64_t index, std::string& bytes) {
          writer.add(*plan, index, std::move(bytes));
        });
  }
}

TiffSink::TiffSink(const TiffPlan& plan, Spool& spool)
    : plan_(plan), spool_(spool), packed_(plan.block_count()) {
  if (const auto next = plan.next_level()) next_level_ = std::make_unique<TiffSink>(*next, spool);
}

Strides TiffSink::strides_of(const Box& box) const {
  return Strides::dense(box.shape(), plan_.page.samples, size_of(plan_.page.type));
}

void TiffSink::copy(const void* from, const Strides& from_strides, void* to,
                    const Strides& to_strides, const Box& box) const {
  copy_pixels(from, from_strides, to, to_strides, box.shape(), plan_.page.samples,
              size_of(plan_.page.type));
}

void* TiffSink::memory(const Box& box, Scratch& scratch) {
  return scratch.take_bytes(box.pixels() * strides_of(box).x * plan_.channel_pages);
}

void TiffSink::store(const Box& box, const void* pixels) {
  add_box(box, pixels, Strides::dense(box.shape(), plan_.channels(), size_of(plan_.page.type)));
}

void TiffSink::add_box(const Box& box, const void* pixels, const Strides& strides) {
  const TiffPage& page = plan_.page;
  for (Box plane = box; plane.z < box.z + box.depth; ++plane.z) {
    plane.depth = 1;
    const std::int64_t first = (box.frame * plan_.shape.depth + plane.z) * plan_.channel_pages;
    for (const std::int64_t index : page.blocks_under(box)) {
      const Box piece = plane.within(page.block(index).box());
      const std::byte* start =
          static_cast<const std::byte*>(pixels) + piece.offset(strides) - box.offset(strides);
      for (int c = 0; c < plan_.channel_pages; ++c)
        add_piece((first + c) * page.block_count() + index, piece, start + c * strides.channel,
                  strides);
    }
  }
  if (!next_level_) return;
  constexpr std::int64_t step = TiffPlan::level_step;
  Box kept{.y = divide_up(box.y, step), .x = divide_up(box.x, step)};
  kept.height = divide_up(box.y + box.height, step) - kept.y;
  kept.width = divide_up(box.x + box.width, step) - kept.x;
  if (kept.pixels() == 0) return;
  const Strides sparse = strides_of_next_level(strides);
  next_level_->add_box(
      kept, static_cast<const std::byte*>(pixels) + (kept.offset(sparse) - box.offset(strides)),
      sparse);
}

void TiffSink::add_piece(std::int64_t index, const Box& piece, const std::byte* pixels,
                         const Strides& strides) {
  const Shape whole = plan_.page.block(index % plan_.page.block_count()).shape;
  if (piece.shape() == whole) {
    return pack(index, [&](const Box& block, int, std::byte* to, const Strides& to_strides) {
      copy(pixels, strides, to, to_strides, block);
    });
  }
  std::string bytes(strides_of(piece).z, '\0');
  copy(pixels, strides, bytes.data(), strides_of(piece), piece);
  Spool::Item item = spool_.hold(std::move(bytes));

  std::unique_lock lock(mutex_);
  OpenBlock& open = open_[index];
  open.pieces.emplace_back(piece, std::move(item));
  open.pixels += piece.shape().pixels();
  if (open.pixels < whole.pixels()) return;
  OpenBlock complete = std::move(open_.extract(index).mapped());
  lock.unlock();
  pack(index, [&](const Box& block, int, std::byte* to, const Strides& to_strides) {
    for (auto& [part, kept] : complete.pieces) {
      copy(spool_.take(std::move(kept)).data(), strides_of(part),
           to + part.offset(to_strides) - block.offset(to_strides), to_strides, part);
    }
  });
}

void TiffSink::pack(std::int64_t index, const TiffPlan::Fill& fill) {
  const Spool::Item item = spool_.write(TiffBlockEncoder().encode(plan_, index, fill));
  packed_[index] = {item.offset, item.size};
}

StagedFile TiffSink::stage(const std::filesystem::path& path, const Geometry& geometry,
                           const WriteOptions& options, Marked marked) {
  return naming_file(path, [&] {
    StagedFile file(path, marked);
    {
      TiffWriter writer(file, plan_, geometry, std::nullopt, options);
      for (const TiffSink* level = this; level != nullptr; level = level->next_level_.get()) {
        for (std::int64_t index = 0; const auto& [offset, size] : level->packed_)
          writer.add(level->plan_, index++, spool_.take({offset, size}));
      }
    }
    seal_mark(file);
    file.finish();
    return file;
  });
}

}  // namespace isopleth
