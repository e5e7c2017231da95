// Debian has teem only as a large shared library, which would slow every start, and its errors go
// through global state.

#include "io/nrrd/header.hpp"

#include "io/text.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

// With the empty line that ends it. A detached header needs none.
std::string nrrd_header_text(const InputFile& file) {
  constexpr std::uint64_t longest_header = 1 << 26;
  for (std::uint64_t count = 1 << 12; count <= longest_header; count *= 4) {
    std::string text = file.head(count);
    if (const std::size_t end = std::min(text.find("\n\n"), text.find("\n\r\n"));
        end != std::string::npos) {
      return text.substr(0, text.find('\n', end + 1) + 1);
    }
    if (count >= file.size()) return text;
  }
  throw Error("the file is corrupt: its header has no end");
}

}  // namespace

NrrdHeader::NrrdHeader(const InputFile& file) {
  const std::string header = nrrd_header_text(file);
  size_ = header.size();
  for (const std::string_view line : split_at(header, "\r\n")) {
    const std::size_t colon = line.find(':');
    if (line[0] == '#' || colon == std::string_view::npos || line.substr(colon, 2) == ":=")
      continue;
    std::string name = lower_case(std::string(line.substr(0, colon)));
    std::erase(name, ' ');
    fields_[name] = trimmed(line.substr(colon + 1));
  }
  if (size_ == file.size() && text("datafile").empty())
    throw Error("the file is truncated, or no empty line parts its header from its data");
}

std::string_view NrrdHeader::text(std::string_view name) const {
  const auto field = fields_.find(name);
  return field == fields_.end() ? std::string_view() : field->second;
}

std::vector<std::string> NrrdHeader::words(std::string_view name) const {
  const std::string value = lower_case(std::string(text(name)));
  const std::vector<std::string_view> parts = split_at(value, " \t\"");
  return {parts.begin(), parts.end()};
}

std::vector<std::vector<double>> NrrdHeader::vectors(std::string_view name) const {
  std::vector<std::vector<double>> vectors;
  for (std::string_view rest = text(name); !(rest = trimmed(rest)).empty();) {
    const bool none = !rest.starts_with('(');
    const std::size_t end = std::min(rest.find_first_of(none ? " \t" : ")"), rest.size() - 1);
    std::vector<double>& vector = vectors.emplace_back();
    for (const std::string_view part : split_at(none ? "" : rest.substr(1, end), ",)")) {
      vector.push_back(leading_number(part).value_or(NAN));
    }
    if (!vector.empty() && std::isnan(vector[0])) vector.clear();
    rest.remove_prefix(end + 1);
  }
  return vectors;
}

}  // namespace isopleth
