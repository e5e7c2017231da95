#pragma once

#include "isopleth/compare.hpp"
#include "isopleth/evaluate.hpp"
#include "isopleth/measure.hpp"
#include "segment/methods.hpp"
#include "segment/option_field.hpp"

namespace isopleth {

OptionFields measure_fields(MeasureOptions& options);
OptionFields evaluate_fields(EvaluateOptions& options);
/// Those for clustering; and with them those for scoring.
OptionFields compare_fields(CompareOptions& options);
OptionFields all_compare_fields(CompareOptions& options);

/// These throw OptionError.
void check_spacing(const std::optional<std::array<double, 3>>& spacing);
void check_options(const MeasureOptions& options, bool has_image);
void check_options(const EvaluateOptions& options, bool has_truth);
void check_options(const CompareOptions& options, bool has_truth);
std::vector<Method> compared_methods(const CompareOptions& options);

/// Gives the options this spacing and unit, unless they have one.
void take_spacing(const Geometry& geometry, EvaluateOptions& options);

/// What a reader of scores with these options must be told; empty if nothing.
std::string matching_caveat(const EvaluateOptions& options);

}  // namespace isopleth
