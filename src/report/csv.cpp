#include "report/csv.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/utf8.hpp"

namespace isopleth {
namespace {

bool reads_as_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

}  // namespace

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

}  // namespace isopleth
