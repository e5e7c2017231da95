#pragma once

#include "isopleth/objects.hpp"
#include "segment/option_field.hpp"

namespace isopleth {

/// Without those of the segmentation.
OptionFields objects_fields(ObjectsOptions& options);

/// Throws OptionError if the options suit no image.
void check_options(const ObjectsOptions& options, bool painted);

}  // namespace isopleth
