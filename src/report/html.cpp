#include "report/html.hpp"

#include <fmt/core.h>

#include "assets/page_css.hpp"
#include "assets/page_html.hpp"
#include "io/jpeg/write.hpp"
#include "report/utf8.hpp"

namespace isopleth {

std::string html_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : as_valid_utf8(text)) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      escaped += letter;
    } else {
      escaped += fmt::format("&#{};", int{letter});
    }
  }
  return escaped;
}

std::string html_json(std::string_view id, std::string_view json) {
  std::string element =
      fmt::format(R"(<script type="application/json" id="{}">)", html_escaped(id));
  // Only a tag or a comment can end the element, and JSON has '<' only inside strings.
  for (std::size_t end = 0; (end = json.find('<')) != std::string_view::npos;) {
    element.append(json.substr(0, end)).append("\\u003c");
    json.remove_prefix(end + 1);
  }
  return element.append(json).append("</script>\n");
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i) bits |= std::uint8_t(group[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i <= group.size(); ++i)
      text[first / 3 * 4 + i] = digits[bits >> (18 - 6 * i) & 63];
  }
  return text;
}

std::string picture_uri(const Image& picture) {
  return "data:image/jpeg;base64," + base64(jpeg_bytes(picture));
}

std::string html_page(const HtmlPage& page) {
  const std::string title = html_escaped(page.title);
  const std::string style = std::string(assets::page_css).append(page.style);
  return fmt::format(fmt::runtime(assets::page_html), fmt::arg("title", title),
                     fmt::arg("style", style), fmt::arg("body", page.body),
                     fmt::arg("script", page.script), fmt::arg("version", ISOPLETH_VERSION));
}

}  // namespace isopleth
