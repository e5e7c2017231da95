#include <zlib.h>

#include <algorithm>
#include <random>
#include <set>

#include "io/deflate_piece.hpp"
#include "io/files.hpp"
#include "io/palette.hpp"
#include "io/png/image_data.hpp"
#include "io/png/inflate.hpp"
#include "support/targets.hpp"

namespace isopleth {
namespace {

using namespace std::string_literals;
using Png = FileTest;

std::string big32(std::uint32_t value) {
  std::string bytes = little(value, 4);
  std::ranges::reverse(bytes);
  return bytes;
}

std::string chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return big32(data.size()) + body +
         big32(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

enum PngColors : char {
  png_gray = 0,
  png_rgb = 2,
  png_palette = 3,
  png_gray_alpha = 4,
  png_rgba = 6
};

std::string zlib_stream(const std::string& raw) {
  uLongf size = compressBound(raw.size());
  std::string packed(size, '\0');
  compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
            reinterpret_cast<const Bytef*>(raw.data()), raw.size(), Z_BEST_SPEED);
  return packed.substr(0, size);
}

std::string png_header(int width, int height, char bits, PngColors colors) {
  return "\x89PNG\r\n\x1a\n" +
         chunk("IHDR", big32(width) + big32(height) + std::string{bits, colors, 0, 0, 0});
}

std::string one_row_png(int width, char bits, PngColors colors, const std::string& row,
                        const std::string& chunks = "", int claimed_height = 1) {
  return png_header(width, claimed_height, bits, colors) + chunks +
         chunk("IDAT", zlib_stream('\0' + row)) + chunk("IEND", "");
}

// Any bytes are valid filtered rows. Few values make the ties of Paeth's predictor common.
std::string random_image_data(int rows, int row_size, int values, int filters = 5) {
  std::mt19937 random(rows + row_size);
  std::string raw;
  for (int y = 0; y < rows; ++y) {
    raw += char(random() % filters);
    for (int x = 0; x < row_size; ++x) raw += char(random() % values - 1);
  }
  const std::string stream = zlib_stream(raw);
  return chunk("IDAT", stream.substr(0, 1)) + chunk("IDAT", "") + chunk("IDAT", stream.substr(1));
}

TEST_F(Png, TheQuickDecoderAgreesWithLibpng) {
  // What follows the pixels is left to libpng.
  const std::string for_libpng = chunk("eXIf", exif_with_orientation(1)) + chunk("IEND", "");
  const std::string end = chunk("tEXt", "a\0b"s) + chunk("IEND", "");
  const auto compare = [&](int width, int height, int bits, PngColors colors, int channels) {
    const std::string header = png_header(width, height, bits, colors);
    const std::string data =
        random_image_data(height, (width * channels * bits + 7) / 8, width % 2 == 0 ? 256 : 3);
    const Image expected = read_bytes(header + data + for_libpng).image;
    test::on_each_target([&] {
      const Image image = read_bytes(header + data + end).image;
      EXPECT_TRUE(same_pixels(image, expected)) << width << " " << bits << " " << channels;
      EXPECT_TRUE(std::ranges::equal(image.mask(), expected.mask()));
    });
  };
  for (const int width : {1, 2, 15, 48, 131}) {
    for (const int bits : {1, 2, 4, 8, 16}) compare(width, 16 + width % 19, bits, png_gray, 1);
    for (const int bits : {8, 16}) {
      compare(width, 33, bits, png_gray_alpha, 2);
      compare(width, 47, bits, png_rgb, 3);
      compare(width, 600, bits, png_rgba, 4);
    }
  }
  compare(1001, 800, 8, png_rgb, 3);
}

TEST_F(Png, TheQuickDecoderTakesOnlySoundFiles) {
  const auto takes = [](const std::string& chunks) {
    std::vector<std::uint8_t> bytes(chunks.begin(), chunks.end());
    Image image(PixelType::uint8, {.height = 20, .width = 9}, 1);
    return decode_png_image_data(bytes, 8, 1, image);
  };
  const std::string end = chunk("IEND", "");
  const std::string sound = random_image_data(20, 9, 256);
  EXPECT_TRUE(takes(sound + end));
  EXPECT_FALSE(takes(sound));
  EXPECT_FALSE(takes(sound + chunk("tEXt", "a\0b"s) + chunk("IDAT", "") + end));
  EXPECT_FALSE(takes(random_image_data(19, 9, 256) + end));
  EXPECT_FALSE(takes(random_image_data(21, 9, 256) + end));
  const std::string header = png_header(9, 20, 8, png_gray);
  expect_refused(header + random_image_data(20, 9, 256, 9) + end, "filter");
  expect_damage_is_caught(header + sound + end);
}

using Bytes = std::vector<std::uint8_t>;

Bytes deflated(Bytes raw, int level, int strategy) {
  Bytes packed(compressBound(raw.size()));
  z_stream stream{.next_in = raw.data(),
                  .avail_in = static_cast<uInt>(raw.size()),
                  .next_out = packed.data(),
                  .avail_out = static_cast<uInt>(packed.size())};
  deflateInit2(&stream, level, Z_DEFLATED, MAX_WBITS, 8, strategy);
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

// Runs of a few values, between stretches of noise, which zlib stores as it is.
Bytes runs_and_noise(unsigned seed) {
  std::mt19937 random(seed);
  Bytes raw;
  while (raw.size() < 2'500'000) {
    const bool noise = raw.size() / 50'000 % 7 == 6;
    raw.insert(raw.end(), !noise && random() % 16 == 0 ? 9 : 1, random() % (noise ? 256 : 40));
  }
  return raw;
}

TEST(Inflate, PiecesGiveTheBytesOfTheWhole) {
  std::set<std::size_t> bits_in_byte;
  for (unsigned seed = 0; bits_in_byte.size() < 8; ++seed) {
    ASSERT_LT(seed, 30);
    const Bytes raw = runs_and_noise(seed);
    Bytes stream = deflated(raw, 1, seed % 2 == 0 ? Z_RLE : Z_HUFFMAN_ONLY);
    Bytes out;
    std::vector<std::size_t> cuts;
    for (int count = 3; count <= 5; ++count) {
      cuts = find_cuts(stream, count);
      ASSERT_EQ(cuts.size(), count - 1);
      for (const std::size_t cut : cuts) bits_in_byte.insert(cut % 8);
      out.assign(raw.size(), 0);
      ASSERT_TRUE(inflate_pieces(stream, cuts, out));
      ASSERT_TRUE(out == raw);
    }

    EXPECT_FALSE(inflate_pieces(stream, std::vector{cuts[1] + 1}, out));
    EXPECT_FALSE(inflate_pieces(stream, cuts, std::span(out).subspan(1)));
    stream[cuts[seed % 3] / 8 + 500] ^= 1;
    EXPECT_FALSE(inflate_pieces(stream, cuts, out));
  }
}

TEST(Inflate, MatchesFromFarBackLeaveNoCut) {
  EXPECT_TRUE(find_cuts(deflated(runs_and_noise(0), 1, Z_DEFAULT_STRATEGY), 4).empty());
}

TEST_F(Png, KeepsSixteenBitsAndIgnoresGamma) {
  const Image image = read_bytes(one_row_png(3, 16, png_gray, "\x01\x2c\x0f\xa0\xea\x60",
                                             chunk("gAMA", big32(25000))))
                          .image;
  EXPECT_EQ(image.type(), PixelType::uint16);
  EXPECT_EQ(numbers_of(image), (Numbers{300, 4000, 60000}));
}

TEST_F(Png, PaletteGivesColorsOrIndices) {
  std::string colors = "abcdefghi";
  colors.resize(3 * 256, 'z');
  const std::string file =
      one_row_png(4, 8, png_palette, "\0\1\2\xff"s, chunk("PLTE", colors) + chunk("tRNS", "\1\0"s));
  const Image image = read_bytes(file).image;
  EXPECT_EQ(numbers_of(image), (Numbers{97, 98, 99, 100, 101, 102, 103, 104, 105, 122, 122, 122}));
  EXPECT_EQ(mask_of(image), (Numbers{1, 0, 1, 1}));
  const Image labels = read_bytes(file, {.labels = true}).image;
  EXPECT_EQ(numbers_of(labels), (Numbers{0, 1, 2, 255}));
  EXPECT_TRUE(labels.mask().empty());
}

TEST_F(Png, EqualChannelsAreGray) {
  EXPECT_EQ(numbers_of(read_bytes(one_row_png(2, 8, png_rgb, "aaabbb")).image), (Numbers{97, 98}));
  const std::string unused_color = chunk("PLTE", "aaabbbxyz");
  EXPECT_EQ(numbers_of(read_bytes(one_row_png(2, 8, png_palette, "\1\0"s, unused_color)).image),
            (Numbers{98, 97}));
}

TEST_F(Png, OnlyAlphaZeroIsLeftOut) {
  const Image image = read_bytes(one_row_png(2, 8, png_rgba, "abc\x80xyz\0"s)).image;
  EXPECT_EQ(numbers_of(image), (Numbers{97, 98, 99, 120, 121, 122}));
  EXPECT_EQ(mask_of(image), (Numbers{1, 0}));
  EXPECT_TRUE(read_bytes(one_row_png(1, 8, png_rgba, "abc\1")).image.mask().empty());
}

TEST_F(Png, FourBitGrayEqualsItsEightBitTwin) {
  const Image image =
      read_bytes(one_row_png(3, 4, png_gray, "\x1f\x20", chunk("tRNS", "\0\2"s))).image;
  EXPECT_EQ(numbers_of(image), (Numbers{17, 255, 34}));
  EXPECT_EQ(mask_of(image), (Numbers{1, 1, 0}));
}

TEST_F(Png, MaskAndSpacingTurnWithTheImage) {
  const std::string chunks = chunk("tRNS", "\0a"s) +
                             chunk("pHYs", big32(1000) + big32(500) + '\1') +
                             chunk("eXIf", exif_with_orientation(8));
  const Image image = read_bytes(one_row_png(3, 8, png_gray, "abc", chunks)).image;
  EXPECT_EQ(image.shape(), (Shape{.height = 3, .width = 1}));
  EXPECT_EQ(numbers_of(image), (Numbers{99, 98, 97}));
  EXPECT_EQ(mask_of(image), (Numbers{1, 1, 0}));
  EXPECT_EQ(image.geometry.spacing, (std::array<double, 3>{1, 1, 2}));
}

TEST_F(Png, RefusesDamage) {
  expect_damage_is_caught(one_row_png(2, 8, png_rgb, "abcdef"));
  expect_refused(one_row_png(2'000'000, 8, png_gray, "a", "", 2'000'000), "2000000 x 2000000");
  expect_refused(one_row_png(1, 8, png_gray, "a", "", 2), "Not enough image data");
  expect_refused(one_row_png(1, 8, png_palette, "\1", chunk("PLTE", "abc")), "palette");
}

TEST_F(Png, LabelsComeBackAtEveryDepthAndWidth) {
  for (const int classes : {1, 2, 3, 4, 5, 16, 17, 256}) {
    for (int width = 1; width < 20; width += 3) {
      const Image labels =
          random_bytes_image(PixelType::uint8, {.height = 40, .width = width}, 1, classes);
      write(folder / "a.png", labels.view(), {}, {.labels = true});
      EXPECT_TRUE(same_pixels(read(folder / "a.png", {.labels = true}).image, labels));
    }
  }
}

TEST_F(Png, LabelsShowInTheirColors) {
  const std::uint8_t label = 5;
  write(folder / "a.png", ImageView::dense(&label, {.height = 1, .width = 1}), {},
        {.labels = true});
  const Color color = label_color(label);
  EXPECT_EQ(numbers_of(read(folder / "a.png").image), Numbers(color.begin(), color.end()));
}

TEST(DeflatePiece, InflatesWithZlib) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<std::uint8_t> bytes;
    // Counts that double would give codes of more than 15 bits.
    for (int value = 0; trial == 0 && value < 18; ++value) {
      for (int i = 0; i < 1 << value; ++i) bytes.insert(bytes.end(), {std::uint8_t(value), 99});
    }
    for (int run = 0; run <= trial * 10; ++run) {
      bytes.insert(bytes.end(), 1 + random() % (trial % 2 == 0 ? 5 : 600), random());
    }
    const std::string piece = deflate_piece(bytes);
    std::vector<std::uint8_t> twice = bytes;
    twice.insert(twice.end(), bytes.begin(), bytes.end());
    std::string stream = "\x78\x01";
    stream.append(piece).append(piece).append("\3\0"s);
    stream += big32(adler32(1, twice.data(), twice.size()));
    std::vector<std::uint8_t> inflated(twice.size());
    uLongf size = inflated.size();
    ASSERT_EQ(uncompress(inflated.data(), &size, reinterpret_cast<const Bytef*>(stream.data()),
                         stream.size()),
              Z_OK);
    EXPECT_TRUE(inflated == twice);
  }
}

}  // namespace
}  // namespace isopleth
