#include "io/jpeg/write.hpp"

#include <cstdio>
// It needs FILE from the header above.
#include <jpeglib.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "isopleth/error.hpp"

namespace isopleth {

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

  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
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
  const std::unique_ptr<unsigned char, decltype(&std::free)> written(bytes, std::free);
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace isopleth
