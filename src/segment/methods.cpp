#include "segment/methods.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>
#include <tuple>
#include "cluster/algorithms.hpp"
#include "cluster/gmm.hpp"
#include "cluster/modes.hpp"
#include "isopleth/error.hpp"
#include "segment/options.hpp"

namespace isopleth {
namespace {

constexpr StartRow kmeans_row{.name = "kmeans", .function = kmeans_start};
constexpr StartRow random_row{.name = "random", .function = random_start, .random = true};
constexpr StartRow kmeanspp_row{.name = "kmeans++", .function = kmeanspp_start, .random = true};
constexpr StartRow ikm_row{
    .name = "ikm", .function = ikm_start, .k = KRule::found, .gray_only = true};
constexpr StartRow hbk_row{
    .name = "hbk", .function = hbk_start, .k = KRule::found_or_given, .gray_only = true};
constexpr StartRow subtractive_row{
    .name = "subtractive", .function = subtractive_start, .k = KRule::found_or_given};
constexpr std::array start_table{random_row, kmeanspp_row, ikm_row, hbk_row, subtractive_row};

// The mixture of `smooth` and `bias_field`.
Clustering find_tissues(const Points& points, const RankedSample& sample,
                        const FitSettings& settings) {
  return points.channels == 1 ? solve_steady_gmm(points, settings)
                              : find_mixture(points, sample, settings);
}

// Lloyd's iteration stalls early on coarse cells.
constexpr std::size_t fine_cells = 1 << 17;
// Enough for fuzzy centers within 0.5% of the range, and for members that make good medoids.
constexpr std::size_t middling_cells = 1 << 16;

constexpr std::array method_table{
    Method{.name = "modes",
           .summary = "the classes that are really there: flat levels, or a mixture",
           .start = {.k = KRule::found_or_given},
           .solve_in_context = find_modes,
           .evens_light = true},
    Method{.name = "kmeans",
           .summary = "the lowest squared error; exact for one channel",
           .solve = solve_kmeans},
    Method{.name = "gmm",
           .summary = "a Gaussian mixture, with a covariance for each class",
           .solve = solve_gmm,
           .solve_in_context = find_mixture,
           .takes_init = true,
           .mixture = true},
    Method{.name = "lloyd",
           .summary = "Lloyd's k-means from random pixels",
           .start = random_row,
           .solve = solve_lloyd,
           .takes_init = true,
           .color_capacity = fine_cells},
    Method{.name = "kmeans++",
           .summary = "Lloyd's k-means from well-spread random pixels",
           .start = kmeanspp_row,
           .solve = solve_lloyd,
           .color_capacity = fine_cells},
    Method{.name = "ikm",
           .summary = "k-means from histogram peaks (Khan et al.)",
           .start = ikm_row,
           .solve = solve_lloyd},
    Method{.name = "hbk",
           .summary = "k-means from histogram peaks and pits",
           .start = hbk_row,
           .solve = solve_lloyd},
    Method{.name = "subtractive",
           .summary = "k-means from density peaks (Chiu)",
           .start = subtractive_row,
           .solve = solve_lloyd,
           .color_capacity = fine_cells},
    Method{.name = "akm",
           .summary = "adaptive k-means, which peels classes off the histogram",
           .start = {.k = KRule::found, .gray_only = true},
           .solve = solve_akm},
    Method{.name = "makm",
           .summary = "akm after a box filter (Debelee et al.)",
           .start = {.k = KRule::found, .gray_only = true},
           .solve = solve_akm,
           .box_filtered = true},
    Method{.name = "fcm",
           .summary = "fuzzy c-means",
           .start = kmeans_row,
           .solve = solve_fcm,
           .takes_init = true,
           .fuzzy = true,
           .color_capacity = middling_cells},
    Method{.name = "frfcm",
           .summary = "fast robust fuzzy c-means, with filters against noise (Lei et al.)",
           .start = kmeans_row,
           .solve = solve_fcm,
           .takes_init = true,
           .robust = true,
           .fuzzy = true,
           .color_capacity = middling_cells},
    Method{.name = "kfcm",
           .summary = "kernel fuzzy c-means, on which far values hardly pull",
           .start = kmeans_row,
           .solve = solve_kfcm,
           .takes_init = true,
           .fuzzy = true},
    Method{.name = "pcm",
           .summary = "possibilistic c-means, with how typical each pixel is",
           .start = kmeans_row,
           .solve = solve_pcm,
           .takes_init = true,
           .fuzzy = true},
    Method{.name = "khm",
           .summary = "k-harmonic means (Zhang)",
           .start = kmeans_row,
           .solve = solve_khm,
           .takes_init = true,
           .harmonic = true},
    Method{.name = "meanshift",
           .summary = "the peaks of density, by mean shift",
           .start = {.k = KRule::found},
           .solve = solve_meanshift,
           .takes_bandwidth = true,
           .color_capacity = 1 << 13},
    Method{.name = "kmedoids",
           .summary = "real pixels as centers, with the lowest sum of distances",
           .solve = solve_kmedoids,
           .takes_init = true,
           .needs_members = true,
           .color_capacity = middling_cells},
};

template <class... Values>
void require_option(bool condition, fmt::format_string<Values...> message, Values&&... values) {
  if (!condition) throw OptionError(fmt::format(message, std::forward<Values>(values)...));
}

std::string names_in(auto rows) {
  std::string names;
  for (const auto& row : rows) names.append(names.empty() ? "" : ", ").append(row.name);
  return names;
}

template <class Row>
const Row& row_named(std::span<const Row> table, std::string_view option, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Row::name);
  if (found != table.end()) return *found;
  throw OptionError(
      fmt::format("{} '{}' is not known; choose from {}", option, name, names_in(table)));
}

void check_ranges(const SegmentOptions& options) {
  const int k = options.k.value_or(1);
  require_option(k >= 1 && k <= max_classes, "k is {}; it must be from 1 to {}", k, max_classes);
  require_option(options.fuzziness > 1 && std::isfinite(options.fuzziness),
                 "fuzziness is {}; it must be a number above 1", options.fuzziness);
  require_option(options.alpha > 0 && std::isfinite(options.alpha),
                 "alpha is {}; it must be a positive number", options.alpha);
  require_option(options.median >= 1 && options.median <= max_median && options.median % 2 == 1,
                 "median is {}; it must be odd, from 1 to {}", options.median, max_median);
  const double bandwidth = options.bandwidth.value_or(1);
  require_option(bandwidth > 0 && std::isfinite(bandwidth),
                 "bandwidth is {}; it must be a positive number", bandwidth);
  require_option(options.min_pixels >= 0, "min_pixels is {}; give 0 or more", options.min_pixels);
  require_option(options.color_space == "rgb" || options.color_space == "lab",
                 "color space '{}' is not known; choose from rgb, lab", options.color_space);
  require_option(options.execution.threads >= 0, "threads is {}; it cannot be negative",
                 options.execution.threads);
  std::set<int> seen;
  for (const int channel : options.channels) {
    require_option(channel >= 0, "channel {} does not exist; they count from 0", channel);
    require_option(seen.insert(channel).second, "channel {} is listed twice", channel);
  }
  for (const std::vector<double>& center : options.centers) {
    require_option(!center.empty() && center.size() == options.centers[0].size(),
                   "centers must all have one value for each channel");
    require_option(std::ranges::all_of(center, [](double value) { return std::isfinite(value); }),
                   "centers must be finite numbers");
  }
  if (!options.k || options.centers.empty()) return;
  // One list is cut into centers by the image's channels.
  const bool one_list = options.centers.size() == 1;
  const auto count = one_list ? std::ssize(options.centers[0]) : std::ssize(options.centers);
  require_option(one_list ? count % k == 0 : count == k, "k is {}, but {} centers are given", k,
                 count);
}

void check_study_options(const SegmentOptions& options) {
  const auto& [range, thresholds] = std::tie(options.range, options.thresholds);
  const std::string& normalize = options.normalize;
  require_option(range.empty() || (range.size() == 2 && range[0] <= range[1]),
                 "range takes the lowest value and the highest, such as -500,1500");
  require_option(
      normalize.empty() || normalize == "bands" || normalize == "spectra" || normalize == "images",
      "normalize '{}' is not known; choose from bands, spectra, images", normalize);
  require_option(normalize.empty() || normalize == "bands" || options.color_space != "lab",
                 "give normalize {} or the color space lab, not both", normalize);
  require_option(normalize != "spectra" || !(options.gray || options.stretch),
                 "normalize spectra needs the channels as they are; leave out gray and stretch");
  if (thresholds.empty()) return;
  require_option(
      std::ranges::all_of(thresholds, [](double value) { return std::isfinite(value); }) &&
          std::ranges::adjacent_find(thresholds, std::greater_equal()) == thresholds.end(),
      "thresholds must be finite numbers that ascend");
  const auto k = std::ssize(thresholds) + 1;
  require_option(k <= max_classes, "the thresholds give {} classes; the limit is {}", k,
                 max_classes);
  require_option(options.k.value_or(k) == k, "k is {}, but the thresholds give {} classes",
                 options.k.value_or(k), k);
  require_option(options.method.empty() && options.init.empty() && options.centers.empty(),
                 "thresholds fix the classes; leave out method, init and centers");
  require_option(!options.stretch && options.color_space != "lab" &&
                     (normalize.empty() || normalize == "images"),
                 "thresholds are for the values as they are; leave out stretch, lab and normalize");
}

SegmentOptions without_unused_settings(const Method& method, SegmentOptions options) {
  const SegmentOptions usual;
  if (!method.fuzzy) options.fuzziness = usual.fuzziness;
  if (method.start.name != "ikm") options.alpha = usual.alpha;
  if (!method.takes_bandwidth) options.bandwidth.reset();
  if (!method.evens_light) options.keep_shading = usual.keep_shading;
  if (!method.start.random) options.seed = usual.seed;
  return options;
}

}  // namespace

std::span<const Method> methods() {
  return method_table;
}

std::span<const StartRow> starts() {
  return start_table;
}

std::string methods_with_a_start() {
  return names_in(methods() | std::views::filter(&Method::takes_init));
}

std::string start_names() {
  return names_in(starts());
}

Method choose_method(const SegmentOptions& options) {
  check_ranges(options);
  check_study_options(options);
  const bool own_start = !options.init.empty() || !options.centers.empty();
  const bool spatial = options.smooth || options.bias_field || options.texture;
  const std::string_view fallback = own_start    ? "lloyd"
                                    : !options.k ? "modes"
                                    : spatial    ? "gmm"
                                                 : "kmeans";
  Method method =
      row_named(methods(), "method", options.method.empty() ? fallback : options.method);

  if (!options.thresholds.empty())
    method = {.name = "thresholds", .start = {.k = KRule::found_or_given}};
  if (options.method.empty() && method.mixture) method.solve_in_context = find_tissues;

  if (own_start && !method.takes_init) {
    throw OptionError(fmt::format("init and centers are for {}; not for {}", methods_with_a_start(),
                                  method.name));
  }
  require_option(options.init.empty() || options.centers.empty(), "give init or centers, not both");
  if (!options.init.empty()) method.start = row_named(starts(), "init", options.init);
  if (!options.centers.empty()) method.start = {.name = "centers", .k = KRule::found_or_given};

  // An option that would do nothing is more likely a slip than meant.
  const SegmentOptions used = without_unused_settings(method, options);
  require_option(options.fuzziness == used.fuzziness,
                 "fuzziness needs the method fcm, frfcm, kfcm or pcm, not {}", method.name);
  require_option(options.bandwidth == used.bandwidth, "bandwidth needs the method meanshift");
  require_option(options.alpha == used.alpha, "alpha needs the method or the init ikm");
  require_option(options.keep_shading == used.keep_shading,
                 "keep_shading is for the method modes; {} never removes shading", method.name);
  require_option(options.seed == used.seed,
                 "seed needs a random start, such as that of lloyd or kmeans++; leave it out");

  const std::string_view finder = options.init.empty() ? method.name : method.start.name;
  require_option(!options.k || method.start.k != KRule::found,
                 "{} finds the number of classes itself; leave out k", finder);
  if (options.color_space == "lab") {
    require_option(!options.gray, "give gray or the color space lab, not both");
    require_option(!method.start.gray_only, "{} works on gray values, not in Lab", finder);
  }
  if (options.texture) {
    require_option(!method.start.gray_only, "{} works on gray values, not on texture", finder);
    require_option(options.thresholds.empty() && options.centers.empty() && !options.smooth &&
                       !options.bias_field && !options.fractions && options.normalize != "spectra",
                   "texture does not go with thresholds, centers, smooth, bias_field, fractions or "
                   "normalize spectra");
  }
  require_option(!options.memberships || method.has_memberships(),
                 "memberships need the method fcm or gmm, or a relative of fcm, not {}",
                 method.name);
  require_option(!options.field || options.bias_field, "field needs bias_field");
  return method;
}

SegmentOptions options_for(const Method& method, SegmentOptions options) {
  options.method = method.name;
  if (!method.takes_init) options.init.clear();
  const Method started = choose_method({.method = options.method, .init = options.init});
  if (started.start.k == KRule::found) options.k.reset();
  return without_unused_settings(started, options);
}

void check_options_for(std::span<const Method> chosen, SegmentOptions options) {
  check_ranges(options);
  SegmentOptions usual;
  OptionFields unused = changed_fields(fitting_fields(options), fitting_fields(usual));
  for (const Method& method : chosen) {
    SegmentOptions own = options_for(method, options);
    for (const OptionField& used : changed_fields(fitting_fields(own), fitting_fields(usual)))
      std::erase_if(unused, [&](const OptionField& field) { return field.name == used.name; });
  }
  if (!unused.empty())
    throw OptionError(fmt::format("none of {} takes {}", names_in(chosen), unused[0].name));
  choose_method(options_for(methods().front(), options));
}

}  // namespace isopleth
