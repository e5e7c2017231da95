#include <cstdio>
// It needs FILE from the header above.
#include <jpeglib.h>

#include <cstdlib>

#include "io/files.hpp"

namespace isopleth {
namespace {

using namespace std::string_literals;
using Jpeg = FileTest;

struct JpegStyle {
  bool progressive = false;
  int across = 2;
  int down = 2;
  int restart_interval = 0;
  int orientation = 1;
};

std::string jpeg_of(Image image, const JpegStyle& style = {}) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &data, &size);
  jpeg.image_width = image.shape().width;
  jpeg.image_height = image.shape().height;
  jpeg.input_components = image.channels();
  jpeg.in_color_space = image.channels() == 1   ? JCS_GRAYSCALE
                        : image.channels() == 3 ? JCS_RGB
                                                : JCS_CMYK;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, image.channels() == 3 ? 75 : 100, TRUE);
  jpeg.comp_info[0].h_samp_factor = style.across;
  jpeg.comp_info[0].v_samp_factor = style.down;
  jpeg.restart_interval = style.restart_interval;
  if (style.progressive) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  const std::string exif = "Exif\0\0"s + exif_with_orientation(style.orientation);
  jpeg_write_marker(&jpeg, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()),
                    exif.size());
  while (jpeg.next_scanline < jpeg.image_height) {
    JSAMPROW row =
        &image.values<JSAMPLE>()[jpeg.next_scanline * jpeg.image_width * image.channels()];
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string bytes(data, data + size);
  std::free(data);
  return bytes;
}

TEST_F(Jpeg, EveryOrientationIsTurnedAsDisplayed) {
  // Flat blocks survive the compression: 10 20 30 above 40 50 60.
  Image image(PixelType::uint8, {.height = 16, .width = 24});
  for (int i = 0; i < 16 * 24; ++i)
    image.values<std::uint8_t>()[i] = 10 * (1 + i / 24 / 8 * 3 + i % 24 / 8);
  const Numbers displayed[] = {{10, 20, 30, 40, 50, 60}, {30, 20, 10, 60, 50, 40},
                               {60, 50, 40, 30, 20, 10}, {40, 50, 60, 10, 20, 30},
                               {10, 40, 20, 50, 30, 60}, {40, 10, 50, 20, 60, 30},
                               {60, 30, 50, 20, 40, 10}, {30, 60, 20, 50, 10, 40}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Image turned = read_bytes(jpeg_of(image, {.orientation = orientation})).image;
    const Shape shape = turned.shape();
    ASSERT_EQ(shape.width, orientation < 5 ? 24 : 16);
    Numbers blocks;
    for (int y = 0; y < shape.height; y += 8) {
      for (int x = 0; x < shape.width; x += 8)
        blocks.push_back(turned.values<std::uint8_t>()[y * shape.width + x]);
    }
    EXPECT_EQ(blocks, displayed[orientation - 1]) << orientation;
  }
}

TEST_F(Jpeg, CmykBecomesRgb) {
  Image image(PixelType::uint8, {.height = 1, .width = 1}, 4);
  std::ranges::copy(std::array{255, 0, 100, 51}, image.values<std::uint8_t>().begin());
  EXPECT_EQ(numbers_of(read_bytes(jpeg_of(image)).image), (Numbers{51, 0, 20}));
}

TEST_F(Jpeg, PixelsDoNotDependOnThreadsOrScans) {
  const Image noise = random_bytes_image(PixelType::uint8, {.height = 3001, .width = 1051}, 3, 40);
  for (JpegStyle style :
       {JpegStyle{}, {.down = 1, .restart_interval = 7}, {.across = 1, .down = 1}}) {
    const std::string sequential = jpeg_of(noise, style);
    const Image expected = read_bytes(sequential, {.threads = 1}).image;
    EXPECT_TRUE(same_pixels(read_bytes(sequential, {.threads = 2}).image, expected));
    style.progressive = true;
    const std::string progressive = jpeg_of(noise, style);
    for (const int threads : {1, 3}) {
      const ImageFile file = read_bytes(progressive, {.threads = threads});
      EXPECT_TRUE(same_pixels(file.image, expected));
      EXPECT_TRUE(file.notices.empty());
    }
    for (const std::string& bytes : {sequential, progressive}) {
      expect_refused(bytes.substr(0, bytes.size() * 9 / 10), "truncated", {.threads = 2});
    }
  }
}

TEST_F(Jpeg, RefusesDamage) {
  const Image noise = random_bytes_image(PixelType::uint8, {.height = 40, .width = 40}, 3);
  expect_damage_is_caught(jpeg_of(noise, {.progressive = true}));
  std::string bytes = jpeg_of(noise);
  expect_damage_is_caught(bytes);
  expect_refused(bytes.substr(0, bytes.size() - 200) + "\xff\xd9", "premature end");
  expect_refused(bytes.replace(bytes.find("\xff\xc0") + 5, 4, "\xea\x60\xea\x60"), "60000 x 60000");
}

}  // namespace
}  // namespace isopleth
