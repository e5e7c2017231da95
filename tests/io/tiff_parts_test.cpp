#include <gtest/gtest.h>

#include <filesystem>

#include "io/tiff/parts.hpp"
#include "io/tiff/writer.hpp"

namespace isopleth {
namespace {

TEST(TiffInParts, LabelsThatCouldPassFourGigabytesAreABigTiff) {
  constexpr std::int64_t side = 66'048;
  const auto path = std::filesystem::path(testing::TempDir()) / "isopleth-big-labels.tif";
  TiffContent content{{.height = side, .width = side}, PixelType::uint8, 1, std::nullopt};
  content.fill = [](const Box& box, std::byte* to, const Strides&) {
    std::fill_n(to, box.pixels(), std::byte{box.x == 0 ? std::uint8_t{1} : std::uint8_t{2}});
  };
  const std::int64_t last = plan_tiff_page(content).block_count() - 1;
  const std::array blocks{pack_tiff_block(content, 0), pack_tiff_block(content, last)};
  content.packed = [&](std::int64_t index) { return blocks[index == last]; };
  StagedFile file(path);
  write_tiff_blocks(file, content, {}, {.labels = true});
  file.finish();
  file.commit();

  EXPECT_NE(InputFile(path).head(4).find('+'), std::string::npos);
  TiffParts written(path, {.labels = true});
  written.start(1e7);
  const Image corner = written.read({.y = side - 1, .x = side - 513, .height = 1, .width = 2});
  EXPECT_EQ(corner.values<std::uint8_t>()[0], 1);
  EXPECT_EQ(corner.values<std::uint8_t>()[1], 2);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace isopleth
