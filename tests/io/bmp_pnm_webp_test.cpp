#include <webp/encode.h>

#include "io/files.hpp"

namespace isopleth {
namespace {

using namespace std::string_literals;
using Bmp = FileTest;
using Pnm = FileTest;
using Webp = FileTest;

// `table` is the palette or the masks.
std::string bmp_of(int width, int height, int bits, int compression, const std::string& table,
                   const std::string& pixels) {
  return "BM" + little(0, 8) + little(54 + table.size(), 4) + little(40, 4) + little(width, 4) +
         little(height, 4) + little(1, 2) + little(bits, 2) + little(compression, 4) +
         std::string(20, '\0') + table + pixels;
}

const std::string bmp_grays = "aaa\0bbb\0ccc\0"s;

TEST_F(Bmp, RowsRunUpOrDown) {
  EXPECT_EQ(numbers_of(read_bytes(bmp_of(1, 2, 24, 0, "", "\1\2\3.\4\5\6.")).image),
            (Numbers{6, 5, 4, 3, 2, 1}));
  EXPECT_EQ(numbers_of(read_bytes(bmp_of(1, -2, 32, 0, "", "\1\2\3\0\4\5\6\0"s)).image),
            (Numbers{3, 2, 1, 6, 5, 4}));
}

TEST_F(Bmp, PalettesOfFewBits) {
  EXPECT_EQ(numbers_of(read_bytes(bmp_of(3, 1, 1, 0, bmp_grays, "\xa0...")).image),
            (Numbers{98, 97, 98}));
  EXPECT_EQ(numbers_of(read_bytes(bmp_of(3, 1, 4, 0, bmp_grays, "\x21\x00.."s)).image),
            (Numbers{99, 98, 97}));
}

TEST_F(Bmp, Runs) {
  const ReadOptions indices{.labels = true};
  const std::string bytes = "\0\3\1\2\1\0\1\2\0\0\0\2\2\0\2\1\0\1"s;
  EXPECT_EQ(numbers_of(read_bytes(bmp_of(4, 2, 8, 1, bmp_grays, bytes), indices).image),
            (Numbers{0, 0, 1, 1, 1, 2, 1, 2}));
  const std::string nibbles = "\3\x12\0\3\x21\x20\0\1"s;
  EXPECT_EQ(numbers_of(read_bytes(bmp_of(6, 1, 4, 2, bmp_grays, nibbles), indices).image),
            (Numbers{1, 2, 1, 2, 1, 2}));
  expect_damage_is_caught(bmp_of(4, 2, 8, 1, bmp_grays, bytes));
}

TEST_F(Bmp, BitFieldsAndAlpha) {
  const std::string masks565 = little(0xf800, 4) + little(0x7e0, 4) + little(0x1f, 4);
  EXPECT_EQ(numbers_of(read_bytes(bmp_of(2, 1, 16, 3, masks565, "\xe0\xff\x1f\0"s)).image),
            (Numbers{255, 255, 0, 0, 0, 255}));
  const std::string masks =
      little(0xff, 4) + little(0xff00, 4) + little(0xff0000, 4) + little(0xff000000, 4);
  EXPECT_EQ(mask_of(read_bytes(bmp_of(2, 1, 32, 6, masks, "abc\0abc\1"s)).image), (Numbers{0, 1}));
  EXPECT_TRUE(read_bytes(bmp_of(2, 1, 32, 6, masks, "abc\0abc\0"s)).image.mask().empty());
}

TEST_F(Bmp, RefusesDamage) {
  expect_damage_is_caught(bmp_of(4, 2, 24, 0, "", std::string(24, 'a')));
  expect_refused(bmp_of(2'000'000, 2'000'000, 24, 0, "", "abc"), "12 TB");
  expect_refused(bmp_of(50'000, 50'000, 8, 1, bmp_grays, "\0\1"s), "50000 x 50000");
}

TEST_F(Pnm, EveryKind) {
  const std::pair<std::string, Numbers> files[] = {
      {"P1 3 1 10\n1", {0, 1, 0}},
      {"P2\r\n# a note\r\n3 1 # another\n60000\n300 4000\n60000", {300, 4000, 60000}},
      {"P3 1 1 9 1 2 3", {1, 2, 3}},
      {"P4 2 2\n\x80\x40", {0, 1, 1, 0}},
      {"P5 2 1 255\n\n#", {10, 35}},
      {"P5\r\n2 1\r\n255\r\nab", {97, 98}},
      {"P5 1 1 4095\n\x0f\xa0", {4000}},
      {"P6 1 1 255\nabc", {97, 98, 99}}};
  for (const auto& [bytes, values] : files)
    EXPECT_EQ(numbers_of(read_bytes(bytes).image), values) << bytes;
}

TEST_F(Pnm, RefusesDamage) {
  expect_damage_is_caught("P6 2 1 255\nabcdef");
  expect_damage_is_caught("P2 2 2 9\n1 2 3 4");
  expect_refused("P2 1 1 255 300", "300");
  expect_refused("P5 0 1 255\n", "0 x 1");
  expect_refused("P5 2000000 2000000 255\na", "4 TB");
}

TEST_F(Webp, LosslessWithAlphaAndOrientation) {
  const std::uint8_t pixels[] = {1, 2, 3, 128, 0, 0, 0, 0};
  std::uint8_t* data = nullptr;
  const std::size_t size = WebPEncodeLosslessRGBA(pixels, 2, 1, sizeof(pixels), &data);
  const std::string simple(data, data + size);
  WebPFree(data);
  const Image image = read_bytes(simple).image;
  EXPECT_EQ(numbers_of(image), (Numbers{1, 2, 3, 0, 0, 0}));
  EXPECT_EQ(mask_of(image), (Numbers{1, 0}));

  const std::string exif = exif_with_orientation(8);
  const std::string chunks = "WEBPVP8X" + little(10, 4) + little(0x18, 4) + little(1, 3) +
                             little(0, 3) + simple.substr(12) + "EXIF" + little(exif.size(), 4) +
                             exif;
  const std::string extended = "RIFF" + little(chunks.size(), 4) + chunks;
  EXPECT_EQ(mask_of(read_bytes(extended).image), (Numbers{0, 1}));
  expect_damage_is_caught(extended);
}

}  // namespace
}  // namespace isopleth
