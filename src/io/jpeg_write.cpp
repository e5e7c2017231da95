#include "io/jpeg_write.hpp"

#include <cstdio>
// It needs FILE from the header above.
#include <jpeglib.h>

#include <array>
#include <memory>

#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// The buffer of libjpeg's own cannot be freed after an error.
struct JpegDestination : jpeg_destination_mgr {
  JpegDestination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr jpeg) { grow(jpeg); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr) {};
  }

  static boolean grow(j_compress_ptr jpeg) {
    auto& self = *static_cast<JpegDestination*>(jpeg->dest);
    const std::size_t filled = self.bytes.size();
    self.free_in_buffer = filled + 4096;
    self.bytes.resize(filled + self.free_in_buffer);
    self.next_output_byte = reinterpret_cast<JOCTET*>(&self.bytes[filled]);
    return TRUE;
  }

  std::string bytes;
};

}  // namespace

std::string jpeg_bytes(const Image& picture) {
  constexpr int quality = 85;
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  errors.error_exit = [](j_common_ptr common) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    common->err->format_message(common, message.data());
    throw Error(std::string("a picture cannot be encoded: ") + message.data());
  };
  jpeg_create_compress(&jpeg);
  const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> owner(
      &jpeg, jpeg_destroy_compress);

  JpegDestination destination;
  jpeg.dest = &destination;
  jpeg.image_width = picture.shape().width;
  jpeg.image_height = picture.shape().height;
  jpeg.input_components = picture.channels();
  jpeg.in_color_space = picture.channels() == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  jpeg.optimize_coding = TRUE;
  jpeg_start_compress(&jpeg, TRUE);
  const std::size_t row_size = picture.shape().width * picture.channels();
  while (jpeg.next_scanline < jpeg.image_height) {
    auto* row = const_cast<JSAMPLE*>(&picture.values<JSAMPLE>()[jpeg.next_scanline * row_size]);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  return destination.bytes.substr(0, destination.bytes.size() - destination.free_in_buffer);
}

}  // namespace isopleth
