#pragma once

// The words of a command line: as options' values, and what a user may have meant by a wrong one.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "segment/option_field.hpp"

namespace isopleth::cli {

/// Such as "-k" or "--color-space".
std::string flag_of(const OptionField& field);

/// Sets the field from the words that follow its flag. Numbers are decimal, and a word must be a
/// number as a whole. Throws OptionError.
void assign(const OptionField& field, const std::vector<std::string>& words);

/// The field's present value for a help text; empty if there is nothing to tell.
std::string default_text(const OptionField& field);

/// Such as "; did you mean --overlay?". Empty if none of the names is close.
std::string spelling_hint(std::string_view word, std::span<const std::string> names);

/// For a first word that is no command.
std::string unknown_command_message(const std::string& word);

/// For `isopleth segment in.png out.png`; empty unless the inputs look like that.
std::string output_hint(std::span<const std::string> inputs);

}  // namespace isopleth::cli
