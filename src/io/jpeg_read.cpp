#include <cstdio>
// They need FILE from the header above.
#include <jerror.h>
#include <jpeglib.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "image/driver.hpp"
#include "io/codecs.hpp"
#include "io/jump_guard.hpp"
#include "io/limits.hpp"
#include "io/orientation.hpp"
#include "io/resolution.hpp"
#include "io/stored_image.hpp"

namespace isopleth {
namespace {

// A multiple of the height of every row of blocks. Threads divide an image at multiples of it.
constexpr std::int64_t jpeg_band_rows = 96;

// A libjpeg decoder that prints nothing, and throws Error where libjpeg would make up pixels.
class JpegDecoder {
 public:
  JpegDecoder();
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg); }

  /// All calls of libjpeg go through this.
  template <class Calls>
  void call(Calls calls) {
    guard_.run("JPEG", calls);
  }

  void read_header(std::string_view bytes);
  /// All but the values of the pixels.
  StoredImage describe(std::uint64_t file_size);

  std::int64_t row() const { return jpeg.output_scanline; }
  void skip_to(std::int64_t end);
  void decode_to(std::int64_t end, Image& image);

  jpeg_decompress_struct jpeg{};
  bool saw_stray_bytes = false;

 private:
  void limit_scans();
  static void on_error(j_common_ptr common);
  static void on_message(j_common_ptr common, int level);

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  JumpGuard guard_;
};

JpegDecoder::JpegDecoder() {
  jpeg.err = jpeg_std_error(&errors_);
  jpeg.client_data = this;
  errors_.error_exit = on_error;
  errors_.emit_message = on_message;
  progress_.progress_monitor = [](j_common_ptr common) {
    static_cast<JpegDecoder*>(common->client_data)->limit_scans();
  };
}

void JpegDecoder::read_header(std::string_view bytes) {
  call([&] {
    jpeg_create_decompress(&jpeg);
    jpeg.progress = &progress_;
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(&jpeg, TRUE);
  });
  saw_stray_bytes = false;
}

StoredImage JpegDecoder::describe(std::uint64_t file_size) {
  const Shape shape{.height = jpeg.image_height, .width = jpeg.image_width};
  // Huffman codes take at least a bit for each block.
  constexpr double most_pixels_per_byte = 8 * DCTSIZE2;
  // Arithmetic codes have no such floor, and their decoder takes data that ends early for zeros.
  constexpr double most_arithmetic_pixels_per_byte = 1 << 16;
  const double expansion = jpeg.arith_code ? most_arithmetic_pixels_per_byte : most_pixels_per_byte;
  check_fits_file(shape.pixels() / expansion, file_size, shape);
  if (jpeg_has_multiple_scans(&jpeg) != 0) {
    check_fits_memory((1.0 + sizeof(JCOEF)) * shape.pixels() * jpeg.num_components, shape);
  }
  StoredImage stored;
  stored.lossy = true;
  stored.image = allocate_claimed(PixelType::uint8, shape, jpeg.num_components);
  if (jpeg.out_color_space == JCS_CMYK) stored.meaning.model = SampleMeaning::Model::cmyk;
  const double unit = jpeg.density_unit == 1   ? millimeters_per_inch
                      : jpeg.density_unit == 2 ? millimeters_per_centimeter
                                               : 0;
  stored.image.geometry = geometry_from_resolution(jpeg.X_density, jpeg.Y_density, unit);
  for (auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (!data.starts_with("Exif")) continue;
    stored.orientation = exif_orientation(data);
    break;
  }
  return stored;
}

void JpegDecoder::limit_scans() {
  // Each scan costs a pass over the image; real files have about ten.
  constexpr int most_scans = 100;
  if (jpeg.input_scan_number > most_scans) guard_.fail("it has more than 100 scans");
}

void JpegDecoder::skip_to(std::int64_t end) {
  call([&] { jpeg_skip_scanlines(&jpeg, end - row()); });
}

void JpegDecoder::decode_to(std::int64_t end, Image& image) {
  const std::size_t row_size = image.shape().width * image.channels();
  JSAMPLE* pixels = image.values<JSAMPLE>().data();
  call([&] {
    while (row() < end) {
      JSAMPROW next = pixels + row() * row_size;
      jpeg_read_scanlines(&jpeg, &next, 1);
    }
  });
}

void JpegDecoder::on_error(j_common_ptr common) {
  char message[JMSG_LENGTH_MAX];
  common->err->format_message(common, message);
  const bool cut = common->err->msg_code == JWRN_JPEG_EOF;
  static_cast<JpegDecoder*>(common->client_data)
      ->guard_.fail(cut ? "the file is truncated" : message);
}

// libjpeg only warns of missing data, and makes up gray pixels.
void JpegDecoder::on_message(j_common_ptr common, int level) {
  if (level >= 0) return;
  switch (common->err->msg_code) {
    case JWRN_EXTRANEOUS_DATA:
      static_cast<JpegDecoder*>(common->client_data)->saw_stray_bytes = true;
      return;
    case JWRN_ADOBE_XFORM:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL:
      return;
    default:
      on_error(common);
  }
}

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

void decode_jpeg_rows(std::span<JpegDecoder> decoders, Image& image) {
  JpegRowSplit split(image.shape().height);
  run_tasks(decoders.size(), decoders.size(), [&](std::int64_t task, int) {
    JpegDecoder& decoder = decoders[task];
    decoder.call([&] { jpeg_start_decompress(&decoder.jpeg); });
    task == 0 ? split.decode_upper(decoder, image) : split.decode_lower(decoder, image);
    if (decoder.row() < image.shape().height) return;
    decoder.call([&] { jpeg_finish_decompress(&decoder.jpeg); });
  });
}

}  // namespace

StoredImage decode_jpeg(const InputFile& file, const ReadOptions& options) {
  constexpr std::int64_t pixels_per_thread = 1 << 20;
  const std::string bytes = file.contents();
  std::array<JpegDecoder, 2> all_decoders;
  JpegDecoder& first = all_decoders[0];
  first.read_header(bytes);
  StoredImage stored = first.describe(bytes.size());
  Image& image = stored.image;

  // A decoder can skip rows only in a file of one scan.
  const std::int64_t most_threads = jpeg_has_multiple_scans(&first.jpeg) != 0 ? 1 : 2;
  const std::int64_t useful = std::min(most_threads, image.shape().pixels() / pixels_per_thread);
  const auto decoders = std::span(all_decoders).first(worker_count(options.threads, useful));
  for (JpegDecoder& decoder : decoders.subspan(1)) decoder.read_header(bytes);
  decode_jpeg_rows(decoders, image);

  // As Photoshop began it, JPEG stores the absence of ink.
  if (stored.meaning.model == SampleMeaning::Model::cmyk) {
    for (std::byte& value : image.bytes()) value = ~value;
  }
  // Some cameras pad their files, so this alone is no proof of damage.
  if (std::ranges::any_of(decoders, &JpegDecoder::saw_stray_bytes)) {
    stored.notices.emplace_back("the JPEG data has stray bytes; the picture may be damaged");
  }
  return stored;
}

}  // namespace isopleth
