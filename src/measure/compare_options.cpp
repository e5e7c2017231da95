#include "measure/compare_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "isopleth/error.hpp"
#include "measure/evaluate_options.hpp"
#include "segment/options.hpp"

namespace isopleth {

OptionFields compare_fields(CompareOptions& options) {
  OptionFields fields{
      {"methods", "NAMES", "The methods to compare, such as kmeans,fcm; all if left out",
       &options.methods},
      {"runs", "N", "Runs of each method that starts at random", &options.runs},
  };
  for (const OptionField& field : fitting_fields(options.segment)) {
    if (field.name != "method" && field.name != "centers") fields.push_back(field);
  }
  return fields;
}

OptionFields all_compare_fields(CompareOptions& options) {
  OptionFields fields = compare_fields(options);
  std::ranges::copy(evaluate_fields(options.evaluate), std::back_inserter(fields));
  return fields;
}

// A name may hold several, with commas between them.
std::vector<Method> compared_methods(const CompareOptions& options) {
  if (options.methods.empty()) return {methods().begin(), methods().end()};
  std::vector<Method> chosen;
  for (const std::string& list : options.methods) {
    for (std::size_t first = 0, end = 0; end < list.size(); first = end + 1) {
      end = std::min(list.find(',', first), list.size());
      if (end == first) continue;
      const Method method = choose_method({.method = list.substr(first, end - first)});
      if (std::ranges::count(chosen, method.name, &Method::name) == 0) chosen.push_back(method);
    }
  }
  if (chosen.empty()) throw OptionError("methods names no method; leave it out to compare all");
  return chosen;
}

void check_options(const CompareOptions& options, bool has_truth) {
  constexpr int most_runs = 10'000;
  check_options(options.evaluate, has_truth);
  if (options.runs < 1 || options.runs > most_runs)
    throw OptionError(fmt::format("runs is {}; it must be from 1 to {}", options.runs, most_runs));
  if (!options.segment.method.empty() || !options.segment.centers.empty())
    throw OptionError("compare takes a list of methods, not one method or its centers");
  compared_methods(options);
  // Options that suit no method are an error, and not a row of refusals.
  SegmentOptions general = options.segment;
  if (!general.init.empty()) choose_method({.init = std::exchange(general.init, "")});
  general.execution = options.execution;
  choose_method(general);
}

}  // namespace isopleth
