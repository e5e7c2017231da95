#pragma once

#include "isopleth/extract.hpp"
#include "segment/option_field.hpp"

namespace isopleth {

OptionFields extract_fields(ExtractOptions& options);

/// Throws OptionError for options that suit no image.
void check_options(const ExtractOptions& options);

}  // namespace isopleth
