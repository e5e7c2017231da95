#pragma once

#include <array>
#include <cstdint>

// What the library and the program isopleth-dicom share. It reads a request and its bytes, and
// writes an answer and, if decoded, the frame.

namespace isopleth {

enum class DicomCodec : std::int32_t { none, jpeg, jpeg_lossless, jpeg_ls, jpeg2000, rle };

struct DicomFrameFormat {
  std::int32_t rows = 0;
  std::int32_t columns = 0;
  std::int32_t samples = 1;
  std::int32_t bits_allocated = 0;
  std::int32_t bits_stored = 0;
  std::int32_t is_signed = 0;
  /// The samples are luma and chroma, and stay so.
  std::int32_t is_ybr = 0;
  DicomCodec codec = DicomCodec::none;

  std::uint64_t frame_size() const {
    return static_cast<std::uint64_t>(rows) * columns * samples * (bits_allocated / 8);
  }
};

struct DicomRequest {
  DicomFrameFormat format;
  std::uint64_t size = 0;
};

/// A decoded frame has the samples of a pixel side by side, in native byte order.
enum class DicomAnswer : char { decoded = 'D', corrupt = 'C', other_size = 'S' };

}  // namespace isopleth
