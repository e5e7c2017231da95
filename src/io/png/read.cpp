#include <png.h>

#include <bit>
#include <cstring>

#include "image/tile.hpp"
#include "io/codecs.hpp"
#include "io/jump_guard.hpp"
#include "io/limits.hpp"
#include "io/orientation.hpp"
#include "io/png/image_data.hpp"
#include "io/resolution.hpp"
#include "io/text.hpp"

namespace isopleth {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(const InputFile& file)
      : file_(file),
        buffer_(allocate_buffer(file.size())),
        bytes_(reinterpret_cast<const char*>(buffer_.get()),
               file.read_at(0, buffer_.get(), file.size())),
        unread_(bytes_) {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                  [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
  }
  PngDecoder(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  StoredImage decode(int threads) {
    if (info_ == nullptr) throw std::bad_alloc();
    guard_.run("PNG", [&] { read_header(); });
    const Shape shape{.height = png_get_image_height(png_, info_),
                      .width = png_get_image_width(png_, info_)};
    const int bits = png_get_bit_depth(png_, info_);
    const int channels = png_get_channels(png_, info_);
    check_fits_file(bits / 8.0 * channels * shape.pixels() / deflate_expansion, bytes_.size(),
                    shape);

    StoredImage stored;
    if (bytes_.substr(0, bytes_.size() - unread_.size()).find(animation_chunk) !=
        std::string::npos) {
      stored.notices.emplace_back("the file is an animation; only its first picture was read");
    }
    const bool gray = png_get_color_type(png_, info_) == PNG_COLOR_TYPE_GRAY;
    const PixelType type = bits == 16          ? PixelType::uint16
                           : bits == 1 && gray ? PixelType::boolean
                                               : PixelType::uint8;
    stored.image = allocate_claimed(type, shape, channels);
    stored.meaning = meaning();
    if (!read_at_once(stored.image, threads)) guard_.run("PNG", [&] { read_rows(stored.image); });
    // Optimizers store 8-bit gray in 2 or 4 bits when it has only these evenly spread levels.
    if (gray && (bits == 2 || bits == 4)) {
      const int step = UINT8_MAX / ((1 << bits) - 1);
      for (std::uint8_t& value : stored.image.values<std::uint8_t>()) value *= step;
      for (std::uint16_t& value : stored.meaning.transparent_color) value *= step;
    }
    read_metadata(stored);
    return stored;
  }

 private:
  static constexpr std::string_view animation_chunk{"\0\0\0\10acTL", 8};

  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->guard_.fail(message);
  }

  static void on_read(png_structp png, png_bytep to, std::size_t count) {
    std::string_view& unread = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (count > unread.size()) png_error(png, "the file is truncated");
    // libpng makes room for a chunk before it reads it.
    if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0 &&
        png_get_uint_32(reinterpret_cast<png_const_bytep>(unread.data())) > unread.size()) {
      png_error(png, "the file is truncated");
    }
    std::memcpy(to, unread.data(), count);
    unread.remove_prefix(count);
  }

  void read_header() {
    png_set_read_fn(png_, &unread_, on_read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Profiles and texts cost time to inflate, and change no value.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                reinterpret_cast<png_const_bytep>("pHYs\0sCAL\0eXIf"), 3);
    png_set_check_for_invalid_index(png_, 0);
    png_read_info(png_, info_);
  }

  SampleMeaning meaning() const {
    SampleMeaning meaning;
    png_bytep alphas = nullptr;
    int alpha_count = 0;
    png_color_16p key = nullptr;
    const bool transparent = png_get_tRNS(png_, info_, &alphas, &alpha_count, &key) != 0;
    const int color_type = png_get_color_type(png_, info_);
    if (color_type == PNG_COLOR_TYPE_PALETTE) {
      meaning.model = SampleMeaning::Model::palette;
      png_colorp colors = nullptr;
      int count = 0;
      png_get_PLTE(png_, info_, &colors, &count);
      for (int i = 0; i < count; ++i) {
        const png_byte alpha = i < alpha_count ? alphas[i] : UINT8_MAX;
        meaning.palette.push_back({colors[i].red, colors[i].green, colors[i].blue, alpha});
      }
    } else if ((color_type & PNG_COLOR_MASK_ALPHA) != 0) {
      meaning.alpha_channel = png_get_channels(png_, info_) - 1;
    } else if (transparent && color_type == PNG_COLOR_TYPE_GRAY) {
      meaning.transparent_color = {key->gray};
    } else if (transparent) {
      meaning.transparent_color = {key->red, key->green, key->blue};
    }
    return meaning;
  }

  bool read_at_once(Image& image, int threads) {
    if (png_get_interlace_type(png_, info_) != PNG_INTERLACE_NONE) return false;
    // libpng has stopped after the length and the type of the first IDAT.
    const std::size_t start = bytes_.size() - unread_.size() - 8;
    const std::span chunks(reinterpret_cast<std::uint8_t*>(buffer_.get()) + start,
                           bytes_.size() - start);
    if (decode_png_image_data(chunks, png_get_bit_depth(png_, info_), threads, image)) return true;
    file_.read_at(start, chunks.data(), chunks.size());
    return false;
  }

  void read_rows(Image& image) {
    png_set_packing(png_);
    if (std::endian::native == std::endian::little) png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    const std::size_t row_size = png_get_rowbytes(png_, info_);
    auto* rows = reinterpret_cast<png_bytep>(image.bytes().data());
    for (int pass = 0; pass < passes; ++pass) {
      for (std::int64_t y = 0; y < image.shape().height; ++y) {
        png_read_row(png_, rows + y * row_size, nullptr);
      }
    }
    png_read_end(png_, info_);
  }

  void read_metadata(StoredImage& stored) const {
    png_uint_32 x = 0;
    png_uint_32 y = 0;
    if (int unit = 0; png_get_pHYs(png_, info_, &x, &y, &unit) != 0) {
      stored.image.geometry =
          geometry_from_resolution(x, y, unit == PNG_RESOLUTION_METER ? millimeters_per_meter : 0);
    }
    std::array<png_charp, 2> scale{};
    if (int unit = 0; png_get_sCAL_s(png_, info_, &unit, scale.data(), &scale[1]) != 0 &&
                      unit == PNG_SCALE_METER) {
      const double width = leading_number(scale[0]).value_or(0) * millimeters_per_meter;
      const double height = leading_number(scale[1]).value_or(0) * millimeters_per_meter;
      if (std::isnormal(width * height)) stored.image.geometry = {{{1, height, width}}, "mm"};
    }
    png_uint_32 size = 0;
    if (png_bytep exif = nullptr; png_get_eXIf_1(png_, info_, &size, &exif) != 0) {
      stored.orientation = exif_orientation({reinterpret_cast<const char*>(exif), size});
    }
  }

  const InputFile& file_;
  std::shared_ptr<std::byte> buffer_;
  std::string_view bytes_;
  std::string_view unread_;
  JumpGuard guard_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

StoredImage decode_png(const InputFile& file, const ReadOptions& options) {
  check_fits_memory(file.size(), "contents");
  return PngDecoder(file).decode(options.threads);
}

}  // namespace isopleth
