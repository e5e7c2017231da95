#pragma once

#include "api/option_field.hpp"
#include "isopleth/evaluate.hpp"

namespace isopleth {

OptionFields evaluate_fields(EvaluateOptions& options);

/// Throws OptionError.
void check_options(const EvaluateOptions& options, bool has_truth);

/// What a reader of scores with these options must be told; empty if nothing.
std::string matching_caveat(const EvaluateOptions& options);

}  // namespace isopleth
