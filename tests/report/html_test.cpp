#include "report/text.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "isopleth/error.hpp"

namespace isopleth {
namespace {

TEST(Html, TextStaysText) {
  EXPECT_EQ(html_escaped("<b a=\"'\">&é\xff."), "&#60;b a=&#34;&#39;&#34;&#62;&#38;é\uFFFD.");
  EXPECT_EQ(html_json("a", R"(["</script><!--"])"),
            R"(<script type="application/json" id="a">["\u003c/script>\u003c!--"]</script>)"
            "\n");
  const std::string page = html_page({.title = "<{body}>", .body = "<p>{}</p>"});
  EXPECT_NE(page.find("<h1>&#60;{body}&#62;</h1>"), std::string::npos);
  EXPECT_NE(page.find("<p>{}</p>"), std::string::npos);
}

TEST(Html, Base64GivesTheVectorsOfRfc4648) {
  EXPECT_EQ(base64(""), "");
  EXPECT_EQ(base64("foob"), "Zm9vYg==");
  EXPECT_EQ(base64("fooba"), "Zm9vYmE=");
  EXPECT_EQ(base64("foobar"), "Zm9vYmFy");
}

TEST(Html, PicturesAreJpegs) {
  Image picture(PixelType::uint8, {.height = 5, .width = 7}, 3);
  std::ranges::fill(picture.bytes(), std::byte{90});
  EXPECT_TRUE(picture_uri(picture).starts_with("data:image/jpeg;base64,/9j/"));
  EXPECT_THROW(picture_uri(Image(PixelType::uint8, {.height = 1, .width = 70000})), Error);
}

}  // namespace
}  // namespace isopleth
