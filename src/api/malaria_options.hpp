#pragma once

#include "api/option_field.hpp"
#include "isopleth/malaria.hpp"

namespace isopleth {

OptionFields malaria_fields(MalariaOptions& options);

/// Throws OptionError if the options suit no image.
void check_options(const MalariaOptions& options);

}  // namespace isopleth
