#pragma once

#include <string>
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

}  // namespace isopleth::cli
