#include "cli/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <numeric>
#include <vector>

#include "cli/command.hpp"
#include "io/formats.hpp"
#include "isopleth/error.hpp"

namespace isopleth::cli {
namespace {

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

struct WordParser {
  std::string flag;

  template <class Number>
  void parse(std::string_view word, Number& number) const {
    std::string_view digits = word;
    while (digits.starts_with(' ') || digits.starts_with('+')) digits.remove_prefix(1);
    const auto [end, failure] =
        std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (failure == std::errc::result_out_of_range)
      throw OptionError(fmt::format("{}: {} is out of range", flag, word));
    if (failure == std::errc() && end == digits.data() + digits.size()) return;
    const char* kind = std::is_floating_point_v<Number> ? "a number"
                       : std::is_signed_v<Number>       ? "a whole number"
                                                        : "a whole number from 0";
    throw OptionError(fmt::format("{} takes {}, not '{}'", flag, kind, word));
  }
  void parse(std::string_view word, std::string& text) const {
    // Most often a shell variable that was not set.
    if (word.empty()) throw OptionError(fmt::format("{} has an empty value", flag));
    text = word;
  }
  static void parse(std::string_view /*word*/, bool& on) { on = true; }
  template <class T>
  void parse(std::string_view word, std::optional<T>& value) const {
    parse(word, value.emplace());
  }
  template <class T>
  void parse(std::string_view word, std::vector<T>& list) const {
    for (const std::string_view part : split_at(word, ',')) parse(part, list.emplace_back());
  }
  // File names may hold commas.
  void parse(std::string_view word, std::vector<std::string>& list) const {
    parse(word, list.emplace_back());
  }
  void parse(std::string_view word, PointList& points) const { parse(word, points.emplace_back()); }
  void parse(std::string_view word, Centers& centers) const {
    for (const std::string_view part : split_at(word, ';')) parse(part, centers.emplace_back());
  }
};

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

std::string flag_of(const OptionField& field) {
  std::string flag = fmt::format("{}{}", field.name.size() == 1 ? "-" : "--", field.name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

void assign(const OptionField& field, const std::vector<std::string>& words) {
  const WordParser parser{flag_of(field)};
  for (const std::string& word : words)
    std::visit([&](auto* value) { parser.parse(word, *value); }, field.value);
}

std::string default_text(const OptionField& field) {
  return std::visit(
      []<class T>(T* value) -> std::string {
        if constexpr (std::is_same_v<T, std::string> ||
                      (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>)) {
          return fmt::format("{}", *value);
        }
        return "";
      },
      field.value);
}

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
  if (!is_writable_extension(inputs[1]) && std::filesystem::path(inputs[1]).has_filename())
    return {};
  return fmt::format("{0} was taken as an input; if it is the output, write -o {0}", inputs[1]);
}

}  // namespace isopleth::cli
