#pragma once

// What a user may have meant by words that mean nothing as they are.

#include <span>
#include <string>
#include <string_view>

namespace isopleth::cli {

/// Such as "; did you mean --overlay?". Empty if none of the names is close.
std::string spelling_hint(std::string_view word, std::span<const std::string> names);

/// For a first word that is no command.
std::string unknown_command_message(const std::string& word);

/// For `isopleth segment in.png out.png`; empty unless the inputs look like that.
std::string output_hint(std::span<const std::string> inputs);

}  // namespace isopleth::cli
