#pragma once

#include "api/option_field.hpp"
#include "isopleth/compare.hpp"
#include "isopleth/evaluate.hpp"

namespace isopleth {

OptionFields evaluate_fields(EvaluateOptions& options);
/// Those for clustering; and with them those for scoring.
OptionFields compare_fields(CompareOptions& options);
OptionFields all_compare_fields(CompareOptions& options);

/// Both throw OptionError.
void check_options(const EvaluateOptions& options, bool has_truth);
void check_options(const CompareOptions& options, bool has_truth);

/// What a reader of scores with these options must be told; empty if nothing.
std::string matching_caveat(const EvaluateOptions& options);

}  // namespace isopleth
