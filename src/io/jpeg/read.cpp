#include <algorithm>
#include <mutex>

#include "image/driver.hpp"
#include "io/codecs.hpp"
#include "io/jpeg/decoder.hpp"
#include "io/jpeg/progressive.hpp"

namespace isopleth {
namespace {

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

void decode_sequential_jpeg(std::span<JpegDecoder> decoders, Image& image) {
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
  std::array<JpegDecoder, 4> all_decoders;
  JpegDecoder& first = all_decoders[0];
  first.read_header(bytes);
  StoredImage stored = first.describe(bytes.size());
  Image& image = stored.image;

  const bool progressive = first.jpeg.progressive_mode && !first.jpeg.arith_code;
  const std::int64_t most_threads = progressive                            ? all_decoders.size()
                                    : jpeg_has_multiple_scans(&first.jpeg) ? 1
                                                                           : 2;
  const std::int64_t useful = std::min(most_threads, image.shape().pixels() / pixels_per_thread);
  const auto decoders = std::span(all_decoders).first(worker_count(options.threads, useful));
  for (JpegDecoder& decoder : decoders.subspan(1)) decoder.read_header(bytes);
  progressive ? decode_progressive_jpeg(decoders, image) : decode_sequential_jpeg(decoders, image);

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
