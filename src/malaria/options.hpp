#pragma once

#include "isopleth/malaria.hpp"
#include "segment/option_field.hpp"

namespace isopleth {

OptionFields malaria_fields(MalariaOptions& options);

/// Throws OptionError if the options suit no image.
void check_options(const MalariaOptions& options);

}  // namespace isopleth
