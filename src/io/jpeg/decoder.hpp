#pragma once

#include <cstdio>
// It needs FILE from the header above.
#include <jpeglib.h>

#include <cstdint>
#include <string_view>

#include "io/jump_guard.hpp"
#include "io/stored_image.hpp"

namespace isopleth {

/// A multiple of the height of every row of blocks. Threads divide an image at multiples of it.
inline constexpr std::int64_t jpeg_band_rows = 96;

/// A libjpeg decoder that prints nothing, and throws Error where libjpeg would make up pixels.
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

  /// Within `call`.
  void limit_scans();

  std::int64_t row() const { return jpeg.output_scanline; }
  void skip_to(std::int64_t end);
  void decode_to(std::int64_t end, Image& image);

  jpeg_decompress_struct jpeg{};
  bool saw_stray_bytes = false;

 private:
  static void on_error(j_common_ptr common);
  static void on_message(j_common_ptr common, int level);

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  JumpGuard guard_;
};

}  // namespace isopleth
