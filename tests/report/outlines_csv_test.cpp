#include <gtest/gtest.h>

#include <cmath>

#include "report/pictures.hpp"
#include "report/text.hpp"
#include "support/images.hpp"

namespace isopleth::test {
namespace {

TEST(Csv, TextStaysText) {
  CsvWriter csv;
  csv.text("=1+1.png").text(" @x").text("a,\"b\".png").text("é 图\xFF").text("x;=1").end_row();
  csv.number(-2.5).number(7).number(NAN).number(0.1).end_row();
  EXPECT_EQ(csv.str(),
            "'=1+1.png,' @x,\"a,\"\"b\"\".png\",é 图\uFFFD,\"x;=1\"\r\n"
            "-2.5,7,,0.1\r\n");
}

TEST(Outlines, RunJustInsideEachLabel) {
  const Shape shape{.height = 5, .width = 5};
  const Image image = make_image(PixelType::uint8, shape, 1, [](std::size_t) { return 90; });
  const auto inside = [](std::size_t i) { return i / 5 % 4 != 0 && i % 5 % 4 != 0; };
  const Image labels =
      make_image(PixelType::uint32, shape, 1, [&](std::size_t i) { return inside(i) ? 65536 : 0; });
  const std::array<Color, 2> colors{{{1, 2, 3}, {4, 5, 6}}};
  const std::vector<double> picture = values_of(outline_picture(image, labels, colors));
  for (std::size_t i = 0; i < 25; ++i) EXPECT_EQ(picture[3 * i + 1], inside(i) && i != 12 ? 5 : 90);
}

}  // namespace
}  // namespace isopleth::test
