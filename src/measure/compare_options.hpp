#pragma once

#include "isopleth/compare.hpp"
#include "segment/methods.hpp"
#include "segment/option_field.hpp"

namespace isopleth {

/// Those for clustering; and with them those for scoring.
OptionFields compare_fields(CompareOptions& options);
OptionFields all_compare_fields(CompareOptions& options);

/// Both throw OptionError.
std::vector<Method> compared_methods(const CompareOptions& options);
void check_options(const CompareOptions& options, bool has_truth);

}  // namespace isopleth
