#pragma once

// Writing JSON, CSV and HTML.

#include <nlohmann/json.hpp>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "isopleth/image.hpp"

namespace isopleth {

/// Bytes that are not UTF-8, as a file's name may have, become U+FFFD.
std::string as_valid_utf8(std::string_view text);

using Json = nlohmann::ordered_json;

/// JSON has no infinity, so that is the string "inf". NaN is null.
Json json_number(double value);

/// File names need not be UTF-8, but JSON must.
std::string json_text(const Json& json);

/// Builds CSV (RFC 4180, in UTF-8) cell by cell: `csv.text(name).number(2.5).end_row()`.
class CsvWriter {
 public:
  /// Text that a spreadsheet would take for a formula gets an apostrophe before it, and bytes that
  /// are not UTF-8 become U+FFFD.
  CsvWriter& text(std::string_view value);
  /// The shortest digits that read back as the same value. NaN is an empty cell.
  CsvWriter& number(double value);
  CsvWriter& number(std::integral auto value) { return cell(std::to_string(value)); }
  CsvWriter& end_row();

  const std::string& str() const { return content_; }

 private:
  CsvWriter& cell(std::string_view content);

  std::string content_;
  bool row_started_ = false;
};

/// Any bytes as the text of an element or of a quoted attribute. What is not UTF-8 becomes U+FFFD.
std::string html_escaped(std::string_view text);

/// An element that holds JSON for the page's script, whatever its strings contain.
std::string html_json(std::string_view id, std::string_view json);

std::string base64(std::string_view bytes);

/// A uint8 picture, gray or RGB, as a JPEG for an `src` attribute.
std::string picture_uri(const Image& picture);

struct HtmlPage {
  /// Plain text; it is also the heading.
  std::string_view title;
  std::string_view body;
  /// Added to assets/page.css.
  std::string_view style = {};
  std::string_view script = {};
};

/// A whole document, which the browser allows to load nothing from elsewhere.
std::string html_page(const HtmlPage& page);

}  // namespace isopleth
