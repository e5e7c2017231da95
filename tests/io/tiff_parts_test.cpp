#include <gtest/gtest.h>

#include <filesystem>

#include "io/input_file.hpp"
#include "io/parts.hpp"

namespace isopleth {
namespace {

TEST(TiffInParts, LabelsThatCouldPassFourGigabytesAreABigTiff) {
  constexpr std::int64_t side = 66'048;
  const auto path = std::filesystem::path(testing::TempDir()) / "isopleth-big-labels.tif";
  std::vector<std::uint8_t> row(side, 1);
  std::fill(row.end() - 512, row.end(), 2);
  ImageView view = ImageView::dense(row.data(), {.height = side, .width = side});
  view.strides.y = 0;
  write(path, view, {}, {.labels = true});

  EXPECT_NE(InputFile(path).head(4).find('+'), std::string::npos);
  const auto written = FileParts::open(path, {.labels = true});
  written->start(1e7);
  const Image corner = written->read({.y = side - 1, .x = side - 513, .height = 1, .width = 2});
  EXPECT_EQ(corner.values<std::uint8_t>()[0], 1);
  EXPECT_EQ(corner.values<std::uint8_t>()[1], 2);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace isopleth
