#include <tiffio.h>

#include <cmath>
#include <map>

#include "io/files.hpp"

namespace isopleth {
namespace {

using namespace std::string_literals;
using Tiff = FileTest;

// One row in one strip, unless the tags say otherwise.
struct TestPage {
  int width = 1;
  int bits = 8;
  std::string data;
  std::map<int, std::vector<int>> tags = {};
  std::map<int, std::string> texts = {};
};

std::string tiff_of(const std::vector<TestPage>& pages) {
  std::string file = "II*\0"s;
  for (TestPage page : pages) {
    page.tags.insert({{TIFFTAG_IMAGEWIDTH, {page.width}},
                      {TIFFTAG_IMAGELENGTH, {1}},
                      {TIFFTAG_BITSPERSAMPLE, {page.bits}},
                      {TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_MINISBLACK}},
                      {TIFFTAG_STRIPBYTECOUNTS, {int(page.data.size())}}});
    // The link to this directory is followed by the data that the directory points to.
    std::string heap = page.data;
    const int heap_start = int(file.size()) + 4;
    page.tags.insert({TIFFTAG_STRIPOFFSETS, {heap_start}});
    std::map<int, std::string> entries;
    const auto add = [&](int tag, int type, std::size_t count, std::string bytes) {
      if (bytes.size() > 4) heap += std::exchange(bytes, little(heap_start + heap.size(), 4));
      bytes.resize(4);
      entries[tag] = little(tag, 2) + little(type, 2) + little(count, 4) + bytes;
    };
    for (const auto& [tag, values] : page.tags) {
      std::string bytes;
      for (const int value : values) bytes += little(value, 4);
      add(tag, TIFF_LONG, values.size(), bytes);
    }
    for (const auto& [tag, text] : page.texts) add(tag, TIFF_ASCII, text.size() + 1, text + '\0');
    file += little(heap_start + heap.size(), 4) + heap + little(entries.size(), 2);
    for (const auto& entry : entries) file += entry.second;
  }
  return file + little(0, 4);
}

TEST_F(Tiff, SamplesOfEveryKind) {
  const std::pair<TestPage, Numbers> cases[] = {
      {{3, 1, "\xa0"}, {1, 0, 1}},
      {{2, 3, "\xe8"}, {7, 2}},
      {{2, 12, "\xfa\x01\x2c"}, {4000, 300}},
      {{2, 12, "\xfa\x01\x2c", {{TIFFTAG_PREDICTOR, {2}}}}, {4000, 204}},
      {{2, 12, "\xff\xf0\x01", {{TIFFTAG_SAMPLEFORMAT, {SAMPLEFORMAT_INT}}}}, {-1, 1}},
      {{1, 24, little(70000, 3)}, {70000}},
      {{3, 16, "\0\xc1\1\0\0\x7c"s, {{TIFFTAG_SAMPLEFORMAT, {SAMPLEFORMAT_IEEEFP}}}},
       {-2.5, 0x1p-24, INFINITY}},
      {{1,
        8,
        "\0\xff\x9b\xcc"s,
        {{TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_SEPARATED}}, {TIFFTAG_SAMPLESPERPIXEL, {4}}}},
       {51, 0, 20}},
      {{2,
        8,
        "\1\2\3\4\x80\x80",
        {{TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_YCBCR}},
         {TIFFTAG_SAMPLESPERPIXEL, {3}},
         {TIFFTAG_IMAGELENGTH, {2}}}},
       {1, 2, 3, 4}},
      {{2,
        1,
        "\x80",
        {{TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_PALETTE}},
         {TIFFTAG_COLORMAP, {257, 514, 771, 1028, 0, 65535}}}},
       {2, 4, 255, 1, 3, 0}},
      {{2,
        8,
        "\1\2\3\4",
        {{TIFFTAG_SAMPLESPERPIXEL, {2}},
         {TIFFTAG_PLANARCONFIG, {2}},
         {TIFFTAG_STRIPOFFSETS, {8, 10}},
         {TIFFTAG_STRIPBYTECOUNTS, {2, 2}}}},
       {1, 3, 2, 4}},
      {{2, 8, "\1\2", {{TIFFTAG_ORIENTATION, {ORIENTATION_TOPRIGHT}}}}, {2, 1}}};
  for (const auto& [page, values] : cases)
    EXPECT_EQ(numbers_of(read_bytes(tiff_of({page})).image), values);
}

TEST_F(Tiff, MinIsWhiteIsInvertedWithANotice) {
  for (const int bits : {8, 16}) {
    const std::string bytes = tiff_of(
        {{1, bits, little(5, bits / 8), {{TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_MINISWHITE}}}}});
    const ImageFile file = read_bytes(bytes);
    EXPECT_EQ(numbers_of(file.image), Numbers{bits == 8 ? 250.0 : 65530.0});
    EXPECT_EQ(file.notices.size(), 1);
    EXPECT_EQ(numbers_of(read_bytes(bytes, {.labels = true}).image), numbers_of(file.image));
  }
}

TEST_F(Tiff, ExtraSamplesAreBandsOrAlpha) {
  const Image image =
      read_bytes(tiff_of({{2,
                           8,
                           "\1\0\2\3\4\5"s,
                           {{TIFFTAG_SAMPLESPERPIXEL, {3}}, {TIFFTAG_EXTRASAMPLES, {2, 0}}}}}))
          .image;
  EXPECT_EQ(numbers_of(image), (Numbers{1, 2, 3, 5}));
  EXPECT_EQ(mask_of(image), (Numbers{0, 1}));
}

TEST_F(Tiff, PagesMakeAVolumeWithoutThumbnails) {
  const std::string bytes = tiff_of(
      {{1, 8, "\7", {{TIFFTAG_SUBFILETYPE, {1}}}}, {2, 8, "\1\2"}, {1, 8, "\7"}, {2, 8, "\3\4"}});
  const ImageFile file = read_bytes(bytes);
  EXPECT_EQ(file.image.shape(), (Shape{1, 2, 1, 2}));
  EXPECT_EQ(numbers_of(file.image), (Numbers{1, 2, 3, 4}));
  EXPECT_EQ(file.notices.size(), 1);
  EXPECT_EQ(numbers_of(read_bytes(bytes, {.page = 2}).image), (Numbers{3, 4}));
  expect_refused(bytes, "0 to 2", {.page = 3});
  expect_refused(tiff_of({{1, 8, "a"}, {1, 16, "ab"}}), "choose one page");
  expect_damage_is_caught(bytes);
}

TEST_F(Tiff, ImageJChannelsAreChannels) {
  const std::string description =
      "ImageJ=1.54\nimages=4\nchannels=2\nslices=2\nunit=micron\nspacing=3\n";
  const Image image =
      read_bytes(tiff_of({{2, 8, "\1\2", {}, {{TIFFTAG_IMAGEDESCRIPTION, description}}},
                          {2, 8, "\3\4"},
                          {2, 8, "\5\6"},
                          {2, 8, "\7\10"}}))
          .image;
  EXPECT_EQ(image.shape(), (Shape{1, 2, 1, 2}));
  EXPECT_EQ(numbers_of(image), (Numbers{1, 3, 2, 4, 5, 7, 6, 8}));
  EXPECT_EQ(image.geometry.unit, "um");
  EXPECT_EQ(image.geometry.spacing, (std::array<double, 3>{3, 1, 1}));
}

TEST_F(Tiff, SparseBlocksAndMasksOfGdal) {
  const TestPage sparse{1,
                        8,
                        "\1",
                        {{TIFFTAG_IMAGELENGTH, {2}},
                         {TIFFTAG_ROWSPERSTRIP, {1}},
                         {TIFFTAG_STRIPOFFSETS, {8, 0}},
                         {TIFFTAG_STRIPBYTECOUNTS, {1, 0}}},
                        {{TIFFTAG_GDAL_NODATA, "99"}}};
  const Image image = read_bytes(tiff_of({sparse})).image;
  EXPECT_EQ(numbers_of(image), (Numbers{1, 99}));
  EXPECT_EQ(image.nodata, 99);
  const TestPage mask{
      2,
      1,
      "\x80",
      {{TIFFTAG_SUBFILETYPE, {FILETYPE_MASK}}, {TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_MASK}}}};
  EXPECT_EQ(mask_of(read_bytes(tiff_of({{2, 8, "ab"}, mask})).image), (Numbers{1, 0}));
}

TEST_F(Tiff, RefusesWhatItCannotRead) {
  expect_refused(
      tiff_of(
          {{2'000'000, 8, "a", {{TIFFTAG_IMAGELENGTH, {2'000'000}}, {TIFFTAG_COMPRESSION, {8}}}}}),
      "8 TB");
  expect_refused(tiff_of({{2'000'000, 8, "a", {{TIFFTAG_IMAGELENGTH, {2'000'000}}}}}),
                 "2000000 x 2000000");
  expect_refused(
      tiff_of({{9000, 8, "a", {{TIFFTAG_IMAGELENGTH, {9000}}, {TIFFTAG_COMPRESSION, {8}}}}}),
      "truncated");
  expect_refused(tiff_of({{1, 8, "a", {{TIFFTAG_IMAGELENGTH, {9}}, {TIFFTAG_ROWSPERSTRIP, {1}}}}}),
                 "Strip");
  expect_refused(tiff_of({{1, 8, "a", {{TIFFTAG_COMPRESSION, {33005}}}}}), "JPEG 2000");
  expect_refused(tiff_of({{9, 8, "not deflate", {{TIFFTAG_COMPRESSION, {8}}}}}), "cannot be read");
}

TEST_F(Tiff, EveryTypeAndShapeComesBack) {
  for (int type = int(PixelType::uint8); type <= int(PixelType::float64); ++type) {
    for (const int channels : {1, 2, 3, 4}) {
      const Image image =
          random_bytes_image(PixelType(type), {1 + channels / 3, channels, 5, 7}, channels);
      write(folder / "a.tif", image.view());
      EXPECT_TRUE(same_pixels(read(folder / "a.tif").image, image));
    }
  }
}

TEST_F(Tiff, LargePagesKeepStripsForImageJ) {
  const Image row = random_bytes_image(PixelType::uint8, {.height = 1, .width = 8200}, 1, 9);
  ImageView view = row.view();
  view.shape.height = 8190;
  view.strides.y = 0;
  write(folder / "a.tif", view);
  TIFF* tiff = TIFFOpen((folder / "a.tif").c_str(), "r");
  EXPECT_FALSE(TIFFIsTiled(tiff));
  TIFFClose(tiff);
  const Image image = read(folder / "a.tif").image;
  ASSERT_EQ(image.shape(), view.shape);
  EXPECT_TRUE(std::ranges::equal(image.bytes().last(8200), row.bytes()));
}

TEST_F(Tiff, GeoreferencePassesToLabelsWithNodataZero) {
  Georeference reference;
  reference.transformation = {3, 1, 0, 500000, 1, -3, 0, 4e6, 0, 0, 0, 0, 0, 0, 0, 1};
  reference.keys = {1, 1, 0, 1, 3072, 0, 1, 32618};
  reference.key_numbers = {6378137};
  reference.key_text = "UTM 18N|";
  const Image labels = random_bytes_image(PixelType::uint8, {.height = 3, .width = 4}, 1, 4);
  write(folder / "a.tif", labels.view(), {{}, "", reference}, {.labels = true});
  const Image image = read(folder / "a.tif", {.labels = true}).image;
  EXPECT_TRUE(same_pixels(image, labels));
  EXPECT_EQ(image.geometry.georeference, reference);
  EXPECT_EQ(image.nodata, 0);
}

TEST_F(Tiff, VolumeSpacingComesBack) {
  for (const char* unit : {"um", "mm", ""}) {
    const Geometry geometry{{{3, 0.25, 0.5}}, unit, {}};
    write(folder / "a.tif", random_bytes_image(PixelType::uint8, {1, 2, 3, 4}).view(), geometry);
    const Geometry found = read(folder / "a.tif").image.geometry;
    EXPECT_EQ(found.spacing, geometry.spacing);
    EXPECT_EQ(found.unit, unit);
  }
}

}  // namespace
}  // namespace isopleth
