#pragma once

#include "isopleth/evaluate.hpp"
#include "segment/option_field.hpp"

namespace isopleth {

OptionFields evaluate_fields(EvaluateOptions& options);

/// Throws OptionError.
void check_options(const EvaluateOptions& options, bool has_truth);

/// What a reader of scores with these options must be told; empty if nothing.
std::string matching_caveat(const EvaluateOptions& options);

}  // namespace isopleth
