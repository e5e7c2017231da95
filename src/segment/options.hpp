#pragma once

#include "isopleth/segment.hpp"
#include "segment/option_field.hpp"

namespace isopleth {

/// The options that decide the classes, which other jobs take too.
OptionFields fitting_fields(SegmentOptions& options);

/// With those, all that a model stores. `objects` has a `min_pixels` and a `texture` of its own.
OptionFields model_fields(SegmentOptions& options);

/// The options that apply when a model labels an image.
OptionFields labeling_fields(SegmentOptions& options);

/// Throws OptionError if the options do not suit labeling with this model.
void check_labeling_options(const SegmentOptions& options, const Model& model);

}  // namespace isopleth
