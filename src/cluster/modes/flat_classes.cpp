#include "cluster/modes/flat_classes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/modes/density_peaks.hpp"
#include "cluster/safe_scale.hpp"

namespace isopleth::modes {
namespace {

constexpr std::size_t most_flat_levels = 16;
constexpr std::size_t many_flat_levels = 9;

/// How much a kind of flat window must show before a peak of theirs is a class.
struct Evidence {
  Prominence prominence;
  /// The least share of those windows, for a peak that lies close beside a stronger one.
  double crowding_share = 0;
};

constexpr Evidence window_evidence{{.share = 0.12, .errors = 1.5}, 0.002};
// Correlated noise makes larger ripples.
constexpr Evidence correlated_evidence{{.share = 0.5, .errors = 2.5}, 0.002};
// Corners are noisier than whole windows, and more of them lie on a blurred edge.
constexpr Evidence corner_evidence{{.share = 0.5, .errors = 3}, 0.005};
constexpr double corner_noise_ratio = 1.5;
constexpr Prominence crowding_prominence{.share = 0.7, .errors = 3};

constexpr std::size_t most_line_pixels = 12'000;
constexpr Prominence line_prominence{.share = 0.6, .errors = 3};
constexpr double least_line_gap_in_noise = 2;
constexpr double least_line_gap_in_gaps = 0.45;
// A pixel's squared distance from its window's mean, over the window's variance.
constexpr double least_line_contrast = 0.35;
constexpr double least_line_share = 0.003;
constexpr double least_share_on_lines = 0.3;
constexpr double most_strays_when_sharp = 0.005;

// Nearer levels are one: in noise sigmas of a pixel, and of a window's mean.
constexpr double least_gap_in_noise = 1.3;
constexpr double least_gap_in_mean_noise = 3;
// In least gaps: from which valleys are empty, and from which they are at least deep.
constexpr double least_clear_gap = 5;
constexpr double least_far_gap = 2.5;
constexpr double far_prominence_share = 0.55;

// On an even spread of values, two thirds would be this near to a level by chance.
constexpr double most_offset_in_gaps = 1.0 / 3;
constexpr double least_flat_share_on_level = 0.8;
constexpr double least_explained_share = 0.9;
// Pixels this far out mean that the levels are mere shades of a background.
constexpr double stray_offset_in_gaps = 3;
constexpr double most_stray_share = 0.002;

template <class Keeps, class Value>
Points gather_flat(const PixelSample& sample, const Keeps& keeps, const Value& value_of) {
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

// For each level, the distance to the nearest other one.
Vector gaps_to_next_level(const Centers& levels) {
  Vector gaps(levels.size(), std::numeric_limits<double>::infinity());
  for (std::size_t a = 0; a < levels.size(); ++a) {
    for (std::size_t b = 0; b < levels.size(); ++b) {
      if (a != b) gaps[a] = std::min(gaps[a], std::sqrt(squared_gap(levels[a], levels[b])));
    }
  }
  return gaps;
}

// The usual distance between the strong ones of `modes`, or 0 if there is only one.
double usual_gap(const std::vector<Mode>& modes, double least_strength, double least_gap) {
  Centers strong;
  for (const Mode& mode : modes) {
    if (mode.strength < least_strength) break;
    if (strong.empty() ||
        squared_gap(strong[nearest(strong, mode.center)], mode.center) > least_gap * least_gap) {
      strong.push_back(mode.center);
    }
  }
  if (strong.size() < 2) return 0;
  Vector gaps = gaps_to_next_level(strong);
  return quantile(gaps, 0.5);
}

// `spread` is the standard deviation of noise in `flat`.
void add_levels(Centers& levels, const Points& flat, double spread, const Evidence& evidence,
                const Survey& survey) {
  const Prominence& least = evidence.prominence;
  const double least_gap =
      std::max(least_gap_in_noise * survey.noise, least_gap_in_mean_noise * survey.mean_noise);
  const double faint = evidence.crowding_share * static_cast<double>(flat.size());
  const std::vector<Mode> modes = density_peaks(flat, spread, least);
  const double usual = usual_gap(modes, faint, 2 * least_gap);
  for (const Mode& mode : modes) {
    if (!levels.empty()) {
      const Vector& neighbor = levels[nearest(levels, mode.center)];
      const double gap = std::sqrt(squared_gap(neighbor, mode.center));
      // Shading and blurred edges put peaks close beside a class.
      const bool crowds = usual > least_clear_gap * least_gap && gap < usual / 2;
      if (gap < least_gap || (crowds && mode.strength < faint)) continue;
      Prominence needed = crowds ? crowding_prominence : least;
      // Only near classes have flat mixtures. A shallow valley to a far one is a ripple.
      const bool far = gap > least_far_gap * least_gap;
      if (far) needed.share = std::max(needed.share, far_prominence_share);
      const bool in_doubt = crowds || far || flat.channels > 1;
      if (in_doubt && !is_peak_beside(flat, mode.center, neighbor, spread, needed)) continue;
    }
    levels.push_back(mode.center);
  }
}

// A sharp line has no flat window at all, but its pixels share a value that no level has. Unlike
// those of a blurred edge, they are not close to their windows' means.
void add_line_levels(Centers& levels, const PixelSample& sample, const Survey& survey) {
  const auto channels = static_cast<double>(levels[0].size());
  const double apart = (std::sqrt(channels) + least_line_gap_in_noise) * survey.noise;
  const auto gap_to_levels = [&](std::span<const double> value) {
    return std::sqrt(squared_gap(levels[nearest(levels, value)], value));
  };
  Points strays = no_points(static_cast<int>(channels));
  Points on_lines = strays;
  const std::size_t count = std::min(sample.size(), most_line_pixels);
  for (std::size_t i = 0; i < count; ++i) {
    const Neighborhood pixel(sample[i]);
    if (survey.is_flat(pixel) || gap_to_levels(pixel.value()) <= apart) continue;
    append_point(strays, pixel.value(), 1);
    if (squared_gap(pixel.value(), pixel.mean()) >=
        least_line_contrast * channels * pixel.variance()) {
      append_point(on_lines, pixel.value(), 1);
    }
  }
  const Vector gaps = gaps_to_next_level(levels);
  const double least_gap = std::max(apart, least_line_gap_in_gaps * std::ranges::min(gaps));
  const auto near_count = [&](const Points& points, const Vector& center) {
    double near = 0;
    for (std::size_t i = 0; i < points.size(); ++i)
      near += squared_gap(points[i], center) <= apart * apart / 2;
    return near;
  };
  const std::size_t known = levels.size();
  for (const Mode& mode : density_peaks(on_lines, survey.noise, line_prominence)) {
    const double members = near_count(on_lines, mode.center);
    if (gap_to_levels(mode.center) > least_gap &&
        members >= least_line_share * static_cast<double>(count) &&
        members >= least_share_on_lines * near_count(strays, mode.center)) {
      levels.push_back(mode.center);
    }
  }
  // Blur leaves strays of all values, and dims a line to one that no class has.
  double left = 0;
  for (std::size_t i = 0; i < strays.size(); ++i) left += gap_to_levels(strays[i]) > apart;
  if (left > most_strays_when_sharp * static_cast<double>(count)) levels.resize(known);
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
  const Vector gaps = gaps_to_next_level(levels);
  const auto channels = static_cast<double>(levels[0].size());
  const double sideways_noise =
      (channels - 1 + 2 * std::sqrt(channels - 1)) * survey.mean_noise * survey.mean_noise;
  // Two levels, or a great many, fit most images loosely, so they must fit closely.
  const double unevenness = levels.size() == 2 || levels.size() >= many_flat_levels ? 0.05 : 0.15;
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
    strays += beyond_edge > stray_offset_in_gaps * gaps[level];
  }
  const auto all = static_cast<double>(survey.pixels.size());
  return strays <= most_stray_share * all && explained >= least_explained_share * all &&
         mostly_on_level(flat, on_level, survey);
}

}  // namespace

Centers flat_levels(const PixelSample& sample, const Survey& survey) {
  const Points windows = gather_flat(
      sample, [&](const Neighborhood& pixel) { return survey.is_flat(pixel); },
      [](const Neighborhood& pixel) { return pixel.mean(); });
  Centers levels;
  add_levels(levels, windows, survey.mean_noise,
             survey.correlated ? correlated_evidence : window_evidence, survey);
  if (!levels_explain(levels, survey)) return {};
  if (survey.correlated) return levels;

  // A class may be too thin for any whole window.
  const Points corners = gather_flat(
      sample, [&](const Neighborhood& pixel) { return survey.has_flat_corner(pixel); },
      [](const Neighborhood& pixel) { return pixel.corner_mean(); });
  Centers with_thin = levels;
  add_levels(with_thin, corners, corner_noise_ratio * survey.mean_noise, corner_evidence, survey);
  add_line_levels(with_thin, sample, survey);
  return with_thin.size() <= most_flat_levels ? with_thin : levels;
}

}  // namespace isopleth::modes
