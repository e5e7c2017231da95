#include "cli/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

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
  void parse(std::string_view word, Centers& centers) const {
    for (const std::string_view part : split_at(word, ';')) parse(part, centers.emplace_back());
  }
};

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

}  // namespace isopleth::cli
