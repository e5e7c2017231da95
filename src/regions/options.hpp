#pragma once

#include "isopleth/regions.hpp"
#include "segment/option_field.hpp"

namespace isopleth {

OptionFields region_fields(RegionOptions& options);

/// Throws OptionError for options that suit no image.
void check_options(const RegionOptions& options);

/// Throws Error if the image has several slices or time points, which `command` cannot take.
void require_one_slice(const Shape& shape, std::string_view command);

}  // namespace isopleth
