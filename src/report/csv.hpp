#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace isopleth {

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

}  // namespace isopleth
