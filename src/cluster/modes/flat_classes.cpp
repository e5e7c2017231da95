#include "cluster/modes/flat_classes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/clustering.hpp"
#include "cluster/modes/density_peaks.hpp"
#include "cluster/modes/line_levels.hpp"

namespace isopleth::modes {
namespace {

constexpr std::size_t most_flat_levels = 16;
constexpr std::size_t many_flat_levels = 9;

/// What one kind of flat window must show before a peak of theirs is a class.
struct Evidence {
  /// The standard deviation of their noise, over that of a whole window's mean.
  double spread = 1;
  Prominence prominence;
  /// Within this many usual gaps of a level, a peak needs more the nearer it is.
  double crowded_gap = 0;
  /// Whether a peak with many of these windows is beyond doubt.
  bool trusted = false;
};

constexpr Evidence window_evidence{1, {.share = 0.05, .errors = 0.7}, 0.9, true};
// Correlated noise makes larger ripples.
constexpr Evidence correlated_evidence{1, {.share = 0.5, .errors = 2.5}, 0.9, true};
// Corners are noisier than whole windows, and more of them lie on a blurred edge.
constexpr Evidence corner_evidence{1.5, {.share = 0.05, .errors = 0.7}, 1.12, false};
// Each peak among several channels starts a search of its own.
constexpr Prominence least_for_channels{.share = 0.12, .errors = 1.1};
constexpr double errors_per_usual_gap = 8.5;

// Nearer levels are one: in noise sigmas of a pixel, and of a window's mean.
constexpr double least_gap_in_noise = 1.4;
constexpr double least_gap_in_mean_noise = 3;

// On an even spread of values, two thirds would be this near to a level by chance.
constexpr double most_offset_in_gaps = 1.0 / 3;
constexpr double least_flat_share_on_level = 0.8;
constexpr double least_explained_share = 0.9;
// Pixels this far out mean that the levels are mere shades of a background.
constexpr double stray_offset_in_gaps = 3;
// The gap from a cut-out subject to its padding dwarfs the detail within it.
constexpr double stray_offset_in_cutout = 0.12;
constexpr double most_stray_share = 0.002;

template <class Keeps, class Value>
Points gather_flat(const RankedSample& sample, const Keeps& keeps, const Value& value_of) {
  const std::size_t channels = Neighborhood(sample[0]).value().size();
  Points flat = no_points(static_cast<int>(channels));
  flat.values.resize(sample.size() * channels);
  std::size_t count = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const Neighborhood pixel(sample[i]);
    const std::span<const double> value = value_of(pixel);
    // Written in any case, because a branch on noise cannot be predicted.
    for (std::size_t c = 0; c < channels; ++c) flat.values[count * channels + c] = value[c];
    count += keeps(pixel) ? 1 : 0;
  }
  flat.values.resize(count * channels);
  flat.weights.assign(count, 1);
  return flat;
}

/// A peak, beside the levels that stronger peaks gave.
struct Candidate {
  /// Of the flat windows.
  double share = 0;
  /// To the nearest level, and from one level to the next, both in least gaps.
  double gap = 0;
  double usual_gap = 0;
};

// Blur and shading put peaks beside a class, so the nearer a peak is, the more it must show.
Prominence needed_prominence(const Candidate& peak, const Evidence& evidence) {
  constexpr double faint_share = 0.002;
  constexpr double sure_share = 0.01;
  // From these gaps on, noise leaves valleys that are deep, and that are empty.
  constexpr double far_gap = 2;
  constexpr double clear_gap = 5;
  constexpr Prominence far_prominence{.share = 0.2, .errors = 2.7};
  constexpr double crowding_share = 0.7;

  const bool faint = peak.share < faint_share;
  const bool clear = peak.usual_gap > clear_gap;
  Prominence needed = evidence.prominence;
  if (peak.gap > far_gap) {
    needed.share = std::max(needed.share, far_prominence.share);
    // A few whole windows may lie on a slow slope. The corners, being more, tell that from a class.
    if (evidence.trusted && faint) needed.errors = std::max(needed.errors, far_prominence.errors);
  }
  if (clear && peak.gap < peak.usual_gap / 2) needed.share = crowding_share;
  const bool sure = evidence.trusted && peak.share >= (clear ? sure_share : faint_share);
  if (!sure && peak.usual_gap > 0) {
    const double crowding = evidence.crowded_gap - peak.gap / peak.usual_gap;
    needed.errors = std::max(needed.errors, errors_per_usual_gap * crowding);
  }
  return needed;
}

void add_levels(Centers& levels, const Points& flat, const Evidence& evidence,
                const Survey& survey) {
  const double spread = evidence.spread * survey.mean_noise;
  const double least_gap =
      std::max(least_gap_in_noise * survey.noise, least_gap_in_mean_noise * survey.mean_noise);
  Prominence least = evidence.prominence;
  if (flat.channels > 1 && least.errors < least_for_channels.errors) least = least_for_channels;
  for (const Mode& mode : density_peaks(flat, spread, least)) {
    if (levels.size() > most_flat_levels) return;
    if (!levels.empty()) {
      const Vector& neighbor = levels[nearest(levels, mode.center)];
      const Candidate peak{.share = mode.strength / static_cast<double>(flat.size()),
                           .gap = std::sqrt(squared_gap(neighbor, mode.center)) / least_gap,
                           .usual_gap = usual_gap(levels) / least_gap};
      if (peak.gap < 1) continue;
      const Prominence needed = needed_prominence(peak, evidence);
      if (!needed.is_met(mode.strength, mode.saddle)) continue;
      if (flat.channels > 1 && !is_peak_beside(flat, mode.center, neighbor, spread, needed))
        continue;
    }
    levels.push_back(mode.center);
  }
}

// With and without the largest class, since an even background would outvote uneven objects.
bool mostly_on_level(const Vector& flat, const Vector& on_level, const Survey& survey) {
  const double all_flat = std::accumulate(flat.begin(), flat.end(), 0.0);
  const double all_on_level = std::accumulate(on_level.begin(), on_level.end(), 0.0);
  const std::size_t largest = std::ranges::max_element(flat) - flat.begin();
  if (all_on_level < least_flat_share_on_level * all_flat) return false;
  // A constant background is left out already.
  return survey.constant ||
         all_on_level - on_level[largest] >= least_flat_share_on_level * (all_flat - flat[largest]);
}

// Flat windows must lie on a level. Others may be off by as much as an edge through them explains.
bool levels_explain(const Centers& levels, const Survey& survey) {
  if (levels.size() < 2 || levels.size() > most_flat_levels) return false;
  const Vector gaps = gaps_to_next(levels);
  const auto channels = static_cast<double>(levels[0].size());
  const double sideways_noise =
      (channels - 1 + 2 * std::sqrt(channels - 1)) * survey.mean_noise * survey.mean_noise;
  // Two levels, or a great many, fit most images loosely, so they must fit closely.
  const double unevenness = levels.size() == 2 || levels.size() >= many_flat_levels ? 0.05 : 0.15;
  const bool is_cutout = levels.size() == 2 && survey.constant && survey.noisy;
  Vector flat(levels.size());
  Vector on_level(levels.size());
  double explained = 0;
  double strays = 0;
  for (const Neighborhood& pixel : survey.pixels) {
    const std::size_t level = nearest(levels, pixel.mean());
    const double offset =
        std::sqrt(std::max(squared_gap(levels[level], pixel.mean()) - sideways_noise, 0.0));
    const double tolerance = std::min(most_offset_in_gaps * gaps[level],
                                      3 * survey.mean_noise + unevenness * gaps[level]);
    flat[level] += survey.is_flat(pixel);
    on_level[level] += survey.is_flat(pixel) && offset <= tolerance;
    const double beyond_edge = offset - std::sqrt(channels * pixel.variance());
    explained += beyond_edge <= tolerance;
    strays += beyond_edge > (is_cutout ? tolerance + stray_offset_in_cutout * gaps[level]
                                       : stray_offset_in_gaps * gaps[level]);
  }
  const auto all = static_cast<double>(survey.pixels.size());
  return strays <= most_stray_share * all && explained >= least_explained_share * all &&
         mostly_on_level(flat, on_level, survey);
}

}  // namespace

Centers flat_levels(const RankedSample& sample, const Survey& survey) {
  const Points windows = gather_flat(
      sample, [&](const Neighborhood& pixel) { return survey.is_flat(pixel); },
      [](const Neighborhood& pixel) { return pixel.mean(); });
  Centers levels;
  add_levels(levels, windows, survey.correlated ? correlated_evidence : window_evidence, survey);
  if (!levels_explain(levels, survey)) return {};
  if (survey.correlated) return levels;

  // A class may be too thin for any whole window.
  const Points corners = gather_flat(
      sample, [&](const Neighborhood& pixel) { return survey.has_flat_corner(pixel); },
      [](const Neighborhood& pixel) { return pixel.corner_mean(); });
  Centers with_thin = levels;
  add_levels(with_thin, corners, corner_evidence, survey);
  add_line_levels(with_thin, sample, survey);
  return with_thin.size() <= most_flat_levels ? with_thin : levels;
}

}  // namespace isopleth::modes
