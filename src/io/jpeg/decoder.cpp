#include "io/jpeg/decoder.hpp"

#include <jerror.h>

#include "io/limits.hpp"
#include "io/orientation.hpp"
#include "io/resolution.hpp"

namespace isopleth {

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

}  // namespace isopleth
