#include "measure/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "isopleth/error.hpp"
#include "segment/options.hpp"

namespace isopleth {

OptionFields measure_fields(MeasureOptions& options) {
  return {
      {"ring", "N", "Also measure the N pixels around each object", &options.ring},
      {"stains", "NAME", "Also give the density of each stain: he or hdab", &options.stains},
      {"positive_above", "D", "With hdab, the density of DAB that is positive; 0.2 if left out",
       &options.positive_above},
      {"texture", "", "Also give the co-occurrence features of each channel", &options.texture},
  };
}

void check_options(const MeasureOptions& options, bool has_image) {
  constexpr int widest_ring = 100;
  if (options.ring < 0 || options.ring > widest_ring)
    throw OptionError(fmt::format("ring is {}; give 0 to {}", options.ring, widest_ring));
  if (!options.stains.empty() && options.stains != "he" && options.stains != "hdab")
    throw OptionError(fmt::format("stains is '{}'; give he or hdab", options.stains));
  if (options.positive_above && (options.stains != "hdab" || std::isnan(*options.positive_above)))
    throw OptionError("positive_above takes a density of DAB, and needs the stains hdab");
  if (!has_image && (options.ring > 0 || !options.stains.empty() || options.texture))
    throw OptionError("ring, stains and texture measure an image, but there is none");
  check_spacing(options.geometry.spacing);
  if (options.execution.threads < 0) throw OptionError("threads cannot be negative");
}

OptionFields evaluate_fields(EvaluateOptions& options) {
  return {
      {"ignore", "V", "Leave out the pixels whose truth is V, or one of V,W,...", &options.ignore},
      {"ignore_label", "V", "Leave out the pixels whose label is V", &options.ignore_label},
      {"match", "RULE", "Pair labels with the truth's classes: one (to one), many (to one) or none",
       &options.match},
      {"background", "V", "The truth's class that is no object; it is left out of the means",
       &options.background},
      {"tolerance", "D", "How far apart surfaces may be for surface_dice; a pixel if left out",
       &options.tolerance},
      {"no_boundaries", "", "Skip hausdorff, hd95 and surface_dice", &options.no_boundaries},
  };
}

void check_spacing(const std::optional<std::array<double, 3>>& spacing) {
  const auto is_size = [](double size) { return size > 0 && std::isnormal(size); };
  if (!spacing || std::ranges::all_of(*spacing, is_size)) return;
  throw OptionError(fmt::format("spacing is {}; give positive numbers", fmt::join(*spacing, ", ")));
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
  if (!has_truth && (options.background || options.tolerance || options.match != "one"))
    throw OptionError("match, background and tolerance are for a truth, but there is none");
  if (!std::isfinite(options.background.value_or(0)))
    throw OptionError("background must be a finite value");
  if (options.tolerance && !(*options.tolerance >= 0))
    throw OptionError(fmt::format("tolerance is {}; give 0 or more", *options.tolerance));
  if (options.tolerance && options.no_boundaries)
    throw OptionError("tolerance is for surface_dice, which no_boundaries skips");
  check_spacing(options.spacing);
  if (options.execution.threads < 0) throw OptionError("threads cannot be negative");
}

void take_spacing(const Geometry& geometry, EvaluateOptions& options) {
  if (options.spacing || !geometry.spacing) return;
  options.spacing = geometry.spacing;
  options.unit = geometry.unit;
}

std::string matching_caveat(const EvaluateOptions& options) {
  if (options.match != "many") return "";
  return "the match 'many' uses the truth to merge labels, so the matched scores are an upper "
         "bound";
}

OptionFields compare_fields(CompareOptions& options) {
  OptionFields fields{
      {"methods", "NAMES", "The methods to compare, such as kmeans,fcm; all if left out",
       &options.methods},
      {"runs", "N", "Runs of each method that starts at random", &options.runs},
  };
  for (const OptionField& field : fitting_fields(options.segment)) {
    if (field.name != "method" && field.name != "centers" && field.name != "thresholds")
      fields.push_back(field);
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
  // Options that suit no method are an error, and not a row of refusals.
  SegmentOptions general = options.segment;
  general.execution = options.execution;
  check_options_for(compared_methods(options), general);
}

}  // namespace isopleth
