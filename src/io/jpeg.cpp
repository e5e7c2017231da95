#include <cstdio>
// In this order: each header needs the one before it.
#include <jpeglib.h>
// The codes of the messages.
#include <jerror.h>

#include <algorithm>
#include <mutex>

#include "image/parallel.hpp"
#include "io/codecs.hpp"
#include "io/jump_guard.hpp"
#include "io/limits.hpp"
#include "io/orientation.hpp"
#include "io/resolution.hpp"

namespace isopleth {
namespace {

// A multiple of the height of every row of blocks.
constexpr std::int64_t jpeg_band_rows = 96;

class JpegDecoder {
 public:
  JpegDecoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  void read_header(std::string_view bytes) {
    guard_.run("JPEG", [&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, UINT16_MAX);
      jpeg_read_header(&jpeg_, TRUE);
    });
    saw_stray_bytes_ = false;
  }

  /// All but the pixels.
  StoredImage describe(std::uint64_t file_size) {
    const Shape shape{.height = jpeg_.image_height, .width = jpeg_.image_width};
    // Huffman codes take at least a bit for each block.
    constexpr double most_pixels_per_byte = 8 * DCTSIZE2;
    if (!jpeg_.arith_code) check_fits_file(shape.pixels() / most_pixels_per_byte, file_size, shape);
    if (has_several_scans()) {
      check_fits_memory((1.0 + sizeof(JCOEF)) * shape.pixels() * jpeg_.num_components, shape);
    }
    StoredImage stored;
    stored.image = allocate_claimed(PixelType::uint8, shape, jpeg_.num_components);
    if (jpeg_.out_color_space == JCS_CMYK) stored.meaning.model = SampleMeaning::Model::cmyk;
    const double unit = jpeg_.density_unit == 1   ? millimeters_per_inch
                        : jpeg_.density_unit == 2 ? millimeters_per_centimeter
                                                  : 0;
    stored.image.geometry = geometry_from_resolution(jpeg_.X_density, jpeg_.Y_density, unit);
    for (auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (!data.starts_with("Exif")) continue;
      stored.orientation = exif_orientation(data);
      break;
    }
    return stored;
  }

  bool has_several_scans() { return jpeg_has_multiple_scans(&jpeg_) != 0; }
  bool saw_stray_bytes() const { return saw_stray_bytes_; }
  std::int64_t row() const { return jpeg_.output_scanline; }

  void start() {
    guard_.run("JPEG", [&] { jpeg_start_decompress(&jpeg_); });
  }

  void skip_to(std::int64_t end) {
    guard_.run("JPEG", [&] { jpeg_skip_scanlines(&jpeg_, end - row()); });
  }

  void decode_to(std::int64_t end, Image& image) {
    const std::size_t row_size = image.shape().width * image.channels();
    JSAMPLE* pixels = image.values<JSAMPLE>().data();
    guard_.run("JPEG", [&] {
      while (row() < end) {
        JSAMPROW next = pixels + row() * row_size;
        jpeg_read_scanlines(&jpeg_, &next, 1);
      }
      if (end == image.shape().height) jpeg_finish_decompress(&jpeg_);
    });
  }

 private:
  static void on_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    const bool cut = jpeg->err->msg_code == JWRN_JPEG_EOF;
    static_cast<JpegDecoder*>(jpeg->client_data)
        ->guard_.fail(cut ? "the file is truncated" : message);
  }

  // libjpeg only warns of missing data, and makes up gray pixels.
  static void on_message(j_common_ptr jpeg, int level) {
    if (level >= 0) return;
    switch (jpeg->err->msg_code) {
      case JWRN_EXTRANEOUS_DATA:
        static_cast<JpegDecoder*>(jpeg->client_data)->saw_stray_bytes_ = true;
        return;
      case JWRN_ADOBE_XFORM:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL:
        return;
      default:
        on_error(jpeg);
    }
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  JumpGuard guard_;
  bool saw_stray_bytes_ = false;
};

// Shares the rows between two decoders. The lower one must pass through the Huffman codes of the
// rows above its own, which is quicker than decoding them. It goes on until it is halfway between
// the upper one and the end, so both finish together however late it starts.
class JpegRowSplit {
 public:
  explicit JpegRowSplit(std::int64_t height) : height_(height), split_(height) {}

  void decode_upper(JpegDecoder& decoder, Image& image) {
    for (std::int64_t end = 0; (end = claim_band()) > decoder.row();) decoder.decode_to(end, image);
  }

  void decode_lower(JpegDecoder& decoder, Image& image) {
    for (std::int64_t goal = 0; (goal = claim_rest(decoder.row())) != decoder.row();) {
      if (goal == height_) return;
      decoder.skip_to(goal);
    }
    decoder.decode_to(height_, image);
  }

 private:
  std::int64_t claim_band() {
    const std::lock_guard lock(mutex_);
    return claimed_ = std::min(claimed_ + jpeg_band_rows, split_);
  }

  // Where the lower decoder should be. If it is there, the rest is its own.
  std::int64_t claim_rest(std::int64_t row) {
    const std::lock_guard lock(mutex_);
    if (height_ - claimed_ < 2 * jpeg_band_rows) return height_;
    const std::int64_t goal = (claimed_ + height_) / 2 / jpeg_band_rows * jpeg_band_rows;
    if (goal == row) split_ = row;
    return goal;
  }

  std::mutex mutex_;
  std::int64_t height_;
  std::int64_t split_;
  std::int64_t claimed_ = 0;
};

}  // namespace

StoredImage decode_jpeg(const InputFile& file, const ReadOptions& options) {
  constexpr std::int64_t least_pixels_to_share = 1 << 21;
  const std::string bytes = file.contents();
  JpegDecoder upper;
  JpegDecoder lower;
  upper.read_header(bytes);
  StoredImage stored = upper.describe(bytes.size());
  Image& image = stored.image;

  const bool share = image.shape().pixels() >= least_pixels_to_share && !upper.has_several_scans();
  const int workers = worker_count(options.threads, share ? 2 : 1);
  JpegRowSplit split(image.shape().height);
  run_tasks(workers, workers, [&](std::int64_t task, int) {
    if (task == 0) {
      upper.start();
      split.decode_upper(upper, image);
    } else {
      lower.read_header(bytes);
      lower.start();
      split.decode_lower(lower, image);
    }
  });

  // As Photoshop began it, JPEG stores the absence of ink.
  if (stored.meaning.model == SampleMeaning::Model::cmyk) {
    for (std::byte& value : image.bytes()) value = ~value;
  }
  // Some cameras pad their files, so this alone is no proof of damage.
  if (upper.saw_stray_bytes() || lower.saw_stray_bytes()) {
    stored.notices.emplace_back("the JPEG data has stray bytes; the picture may be damaged");
  }
  return stored;
}

}  // namespace isopleth
