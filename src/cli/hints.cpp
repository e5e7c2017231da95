#include "cli/hints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <vector>

#include "cli/command.hpp"
#include "io/formats.hpp"

namespace isopleth::cli {
namespace {

// The fewest letters to add, drop or change.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t changed = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({changed, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string_view without_hyphens(std::string_view word) {
  return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

bool names_something(const std::string& path) {
  std::error_code missing;
  return std::filesystem::exists(path, missing);
}

}  // namespace

std::string spelling_hint(std::string_view word, std::span<const std::string> names) {
  const std::string_view letters = without_hyphens(word);
  const auto distance = [&](const std::string& name) {
    return edit_distance(letters, without_hyphens(name));
  };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  if (nearest == names.end() || distance(*nearest) > letters.size() / 3) return {};
  return fmt::format("; did you mean {}?", *nearest);
}

std::string unknown_command_message(const std::string& word) {
  if (word.starts_with('-'))
    return fmt::format("{0} is given before a command; write 'isopleth COMMAND INPUT {0}'", word);
  std::vector<std::string> names;
  for (const CommandRow& row : command_table) names.emplace_back(row.name);
  std::string hint = spelling_hint(word, names);
  if (hint.empty() && names_something(word))
    hint = fmt::format("; did you mean 'isopleth segment {}'?", word);
  return fmt::format("'{}' is not a command{}", word, hint);
}

std::string output_hint(std::span<const std::string> inputs) {
  if (inputs.size() != 2 || !names_something(inputs[0]) || names_something(inputs[1])) return {};
  if (!is_writable_extension(inputs[1]) && !inputs[1].ends_with('/')) return {};
  return fmt::format("{0} was taken as an input; if it is the output, write -o {0}", inputs[1]);
}

}  // namespace isopleth::cli
