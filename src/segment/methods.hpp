#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cluster/clustering.hpp"
#include "isopleth/segment.hpp"
#include "summary/sample.hpp"

namespace isopleth {

/// Where a method gets its number of classes.
enum class KRule {
  /// From the user, or else from `modes`.
  given,
  found,
  found_or_given,
};

struct StartRow {
  std::string_view name;
  Start function = nullptr;
  KRule k = KRule::given;
  bool gray_only = false;
  bool random = false;
};

struct Method {
  std::string_view name;
  std::string_view summary;
  /// Without a function, the solver needs no start, but the row still gives its rules.
  StartRow start;
  Solver solve = nullptr;
  /// In place of `solve` unless there are starts, for a method that also looks at neighborhoods.
  Clustering (*solve_in_context)(const Points&, const RankedSample&, const FitSettings&) = nullptr;
  /// `init` and `centers` may replace the start.
  bool takes_init = false;
  bool box_filtered = false;
  /// It smooths the image by reconstruction, and the memberships by a median.
  bool robust = false;
  /// It takes `fuzziness`.
  bool fuzzy = false;
  /// It gives memberships by an exponent of its own.
  bool harmonic = false;
  bool takes_bandwidth = false;
  /// Its classes are a Gaussian mixture, which gives memberships too.
  bool mixture = false;
  /// It first removes uneven light where that clearly pays.
  bool evens_light = false;
  /// Its centers are real pixels.
  bool needs_members = false;
  /// The most cells for several channels.
  std::size_t color_capacity = 1 << 14;

  bool has_memberships() const { return fuzzy || harmonic || mixture; }
};

/// Every method and every start that `init` can name, in the order in which they are documented.
std::span<const Method> methods();
std::span<const StartRow> starts();

/// For messages: the methods that take `init`, and the names that it takes.
std::string methods_with_a_start();
std::string start_names();

/// The method that the options ask for, with the start that they choose.
/// Throws OptionError if they suit no image.
Method choose_method(const SegmentOptions& options);

/// For options that several methods share: those that this one takes.
SegmentOptions options_for(const Method& method, SegmentOptions options);
/// Throws OptionError if they suit no image, or if none of the methods takes one of them.
void check_options_for(std::span<const Method> chosen, SegmentOptions options);

}  // namespace isopleth
