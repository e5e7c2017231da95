#include "report/text.hpp"

#include <fmt/core.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "assets/page_css.hpp"
#include "assets/page_html.hpp"
#include "io/jpeg_write.hpp"

namespace isopleth {
namespace {

bool reads_as_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

}  // namespace

std::string as_valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
    return std::string(text);
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

Json json_number(double value) {
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

CsvWriter& CsvWriter::text(std::string_view value) {
  const std::string plain =
      std::string(reads_as_formula(value) ? 1 : 0, '\'').append(as_valid_utf8(value));
  // In some countries spreadsheets split cells at semicolons.
  if (plain.find_first_of(",;\"\t\r\n") == std::string::npos) return cell(plain);
  std::string quoted = "\"";
  for (const char letter : plain) quoted.append(letter == '"' ? 2 : 1, letter);
  return cell(quoted + '"');
}

CsvWriter& CsvWriter::number(double value) {
  // The same digits, several times faster.
  if (std::abs(value) < 1e15 && value == std::trunc(value))
    return cell(fmt::format_int(static_cast<std::int64_t>(value)).c_str());
  return cell(std::isnan(value) ? "" : fmt::to_string(value));
}

CsvWriter& CsvWriter::end_row() {
  content_ += "\r\n";
  row_started_ = false;
  return *this;
}

CsvWriter& CsvWriter::cell(std::string_view content) {
  if (row_started_) content_ += ',';
  content_ += content;
  row_started_ = true;
  return *this;
}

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
