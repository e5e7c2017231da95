#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// For the texts in headers. None of this depends on the locale.

namespace isopleth {

inline std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
  return text;
}

/// Without the spaces and zero bytes around it.
inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view padding(" \t\0", 3);
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

/// The parts between separators, without empty ones.
inline std::vector<std::string_view> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0, start = 0;
       (start = text.find_first_not_of(separators, end)) != std::string_view::npos;) {
    end = text.find_first_of(separators, start);
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

/// What follows the first `before`, up to any of the `enders`; empty if there is none.
inline std::string_view text_between(std::string_view text, std::string_view before,
                                     std::string_view enders) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find_first_of(enders));
}

/// The number that the text starts with, after spaces.
template <class T = double>
std::optional<T> leading_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  T value = 0;
  const bool parsed =
      std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
  return parsed ? std::optional(value) : std::nullopt;
}

/// The number that is all of the text. An integer may be spelled as "3.0" or "1e3".
template <class T = double>
std::optional<T> exact_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const char* end = text.data() + text.size();
  T value = 0;
  const auto [reached, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc() && reached == end) return value;
  if constexpr (std::is_integral_v<T>) {
    const double real = exact_number(text).value_or(NAN);
    if (std::abs(real) < 0x1p53 && real == std::floor(real) &&
        std::in_range<T>(static_cast<std::int64_t>(real))) {
      return static_cast<T>(real);
    }
  }
  return std::nullopt;
}

}  // namespace isopleth
