#include "measure/evaluate_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "isopleth/error.hpp"

namespace isopleth {

OptionFields evaluate_fields(EvaluateOptions& options) {
  return {
      {"ignore", "V", "Leave out the pixels whose truth is V, or one of V,W,...", &options.ignore},
      {"ignore_label", "V", "Leave out the pixels whose label is V", &options.ignore_label},
      {"match", "RULE", "Pair labels with the truth's classes: one (to one), many (to one) or none",
       &options.match},
  };
}

void check_options(const EvaluateOptions& options, bool has_truth) {
  if (!has_truth && !options.ignore.empty())
    throw OptionError("ignore is for a truth, but there is none; give one, or use ignore-label");
  if (options.match != "one" && options.match != "many" && options.match != "none") {
    throw OptionError(
        fmt::format("match '{}' is not known; choose from one, many, none", options.match));
  }
  for (const auto* values : {&options.ignore, &options.ignore_label}) {
    if (std::ranges::all_of(*values, [](double value) { return std::isfinite(value); })) continue;
    throw OptionError("values to ignore must be finite; other labels never count");
  }
  if (options.execution.threads < 0) throw OptionError("threads cannot be negative");
}

std::string matching_caveat(const EvaluateOptions& options) {
  if (options.match != "many") return "";
  return "the match 'many' uses the truth to merge labels, so the matched scores are an upper "
         "bound";
}

}  // namespace isopleth
