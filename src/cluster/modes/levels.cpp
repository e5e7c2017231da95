#include "cluster/modes/levels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/modes/peaks.hpp"
#include "cluster/optimal_partition.hpp"
#include "estimate/statistics.hpp"
#include "image/math.hpp"

namespace isopleth::modes {
namespace {

constexpr Prominence strong_peak{tuning.strong_share, tuning.sure_errors};

// For each center, the distance to the nearest other one.
Vector gaps_to_next(const Centers& centers) {
  Vector gaps(centers.size(), std::numeric_limits<double>::infinity());
  for (std::size_t a = 0; a < centers.size(); ++a) {
    for (std::size_t b = 0; b < centers.size(); ++b) {
      if (a != b) gaps[a] = std::min(gaps[a], std::sqrt(squared_gap(centers[a], centers[b])));
    }
  }
  return gaps;
}

double usual_gap(const Centers& centers) {
  if (centers.size() < 2) return 0;
  return median(gaps_to_next(centers));
}

// The distance between two values, less what noise of this variance adds in the other channels.
double gap_without_noise(std::span<const double> a, std::span<const double> b, double variance) {
  const auto others = static_cast<double>(a.size() - 1);
  return std::sqrt(std::max(squared_gap(a, b) - (others + 2 * std::sqrt(others)) * variance, 0.0));
}

/// What one kind of flat window must show before a peak of theirs is a class.
struct PeakRule {
  /// The standard deviation of their noise, over that of a whole window's mean.
  double spread = 1;
  Prominence prominence;
  /// Within this many usual gaps of a level, a peak needs more the nearer it is.
  double crowded_gap = 0;
  /// Whether a peak with many of these windows is beyond doubt.
  bool trusted = false;
};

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
Prominence needed_prominence(const Candidate& peak, const PeakRule& rule) {
  const bool clear = peak.usual_gap > tuning.clear_gap;
  Prominence needed = rule.prominence;
  // A few whole windows may lie on a slow slope. The corners, being more, tell that from a class.
  if (rule.trusted && peak.gap > tuning.far_gap && peak.share < tuning.faint_share)
    needed.errors = tuning.sure_errors;
  if (clear && peak.gap < peak.usual_gap / 2) needed.share = tuning.crowding_share;
  const bool sure = rule.trusted && peak.share >= (clear ? tuning.sure_share : tuning.faint_share);
  if (!sure && peak.usual_gap > 0) {
    const double crowding = rule.crowded_gap - peak.gap / peak.usual_gap;
    needed.errors = std::max(needed.errors, tuning.crowding_errors * crowding);
  }
  return needed;
}

void add_levels(Centers& levels, const Points& flat, const PeakRule& rule,
                const SampleStats& stats) {
  const double spread = rule.spread * stats.mean_noise;
  const double least_gap =
      std::max(tuning.least_gap * stats.noise, tuning.mean_gap * stats.mean_noise);
  for (const Mode& mode : density_peaks(flat, spread, rule.prominence)) {
    if (levels.size() > tuning.most_levels) return;
    if (!levels.empty()) {
      const Vector& neighbor = levels[nearest_index(levels, mode.center)];
      // In many channels, the mean of a few windows lies far from everything.
      const double gap = gap_without_noise(neighbor, mode.center, spread * spread / mode.strength);
      const Candidate peak{.share = mode.strength / static_cast<double>(flat.size()),
                           .gap = gap / least_gap,
                           .usual_gap = usual_gap(levels) / least_gap};
      if (peak.gap < 1) continue;
      const Prominence needed = needed_prominence(peak, rule);
      if (!is_prominent(mode.strength, mode.saddle, needed)) continue;
      if (flat.channels > 1 && !is_peak_beside(flat, mode.center, neighbor, spread, needed))
        continue;
    }
    levels.push_back(mode.center);
  }
}

// With and without the largest class, since an even background would outvote uneven objects.
bool mostly_on_level(const Vector& flat, const Vector& on_level, const SampleStats& stats) {
  const double all_flat = std::accumulate(flat.begin(), flat.end(), 0.0);
  const double all_on_level = std::accumulate(on_level.begin(), on_level.end(), 0.0);
  const std::size_t largest = std::ranges::max_element(flat) - flat.begin();
  if (all_on_level < tuning.explained_share * all_flat) return false;
  // A constant background is left out already.
  return stats.constant ||
         all_on_level - on_level[largest] >= tuning.explained_share * (all_flat - flat[largest]);
}

// Flat windows must lie on a level. Others may be off by as much as an edge through them explains.
bool levels_explain(const Centers& levels, const SampleStats& stats) {
  if (levels.size() < 2 || levels.size() > tuning.most_levels) return false;
  const Vector gaps = gaps_to_next(levels);
  const auto channels = static_cast<double>(levels[0].size());
  Vector flat(levels.size());
  Vector on_level(levels.size());
  double explained = 0;
  double strays = 0;
  for (const Neighborhood& pixel : stats.pixels) {
    const std::size_t level = nearest_index(levels, pixel.mean());
    const double offset =
        gap_without_noise(levels[level], pixel.mean(), stats.mean_noise * stats.mean_noise);
    // However near the next level is, noise alone takes a mean some way off its own.
    const double tolerance = std::min(
        std::max(gaps[level] / tuning.tolerances_per_gap, tuning.sure_errors * stats.mean_noise),
        tuning.mean_gap * stats.mean_noise + tuning.unevenness * gaps[level]);
    flat[level] += stats.is_flat(pixel);
    on_level[level] += stats.is_flat(pixel) && offset <= tolerance;
    const double beyond_edge = offset - std::sqrt(channels * pixel.variance());
    explained += beyond_edge <= tolerance;
    strays += beyond_edge > tuning.stray_gaps * gaps[level];
  }
  const auto all = static_cast<double>(stats.pixels.size());
  return strays <= tuning.tail_share * all && explained >= tuning.explained_share * all &&
         mostly_on_level(flat, on_level, stats);
}

// Whether the pixels at edges lie about as close to a level as noise puts any pixel.
bool edges_are_sharp(const Centers& levels, const SampleStats& stats) {
  const double expected = static_cast<double>(levels[0].size()) * stats.window_variance;
  double excess = 0;
  for (const Neighborhood& pixel : stats.pixels) {
    if (pixel.variance() < tuning.edge_variance * stats.window_variance) continue;
    const double offset = squared_gap(levels[nearest_index(levels, pixel.value())], pixel.value());
    excess += std::min(offset / expected, tuning.edge_variance * tuning.edge_variance) -
              tuning.sharp_offset;
  }
  return excess <= 0;
}

// A sharp line has no flat window at all, but its pixels share a value that no level has. Unlike
// those of a blurred edge, they are not close to their windows' means.
void add_line_levels(Centers& levels, const RankedSample& sample, const SampleStats& stats) {
  const auto channels = static_cast<double>(levels[0].size());
  const double apart = (std::sqrt(channels) + tuning.sure_errors) * stats.noise;
  const auto gap_to_levels = [&](std::span<const double> value) {
    return std::sqrt(squared_gap(levels[nearest_index(levels, value)], value));
  };
  Points on_lines = no_points(static_cast<int>(channels));
  const std::size_t count = std::min(sample.size(), tuning.rows);
  for (std::size_t i = 0; i < count; ++i) {
    const Neighborhood pixel(sample[i]);
    if (stats.is_flat(pixel) || gap_to_levels(pixel.value()) <= apart) continue;
    const double contrast = squared_gap(pixel.value(), pixel.mean());
    if (contrast >= tuning.line_contrast * channels * pixel.variance())
      append_point(on_lines, pixel.value(), 1);
  }
  // Nearer peaks are the tails of noise that is stronger in one place than another.
  const double least_gap =
      std::max(apart, tuning.line_gap * std::ranges::min(gaps_to_next(levels)));
  const std::size_t known = levels.size();
  for (const Mode& mode : density_peaks(on_lines, stats.noise, strong_peak)) {
    double members = 0;
    for (std::size_t i = 0; i < on_lines.size(); ++i)
      members += squared_gap(on_lines[i], mode.center) <= apart * apart / 2;
    if (gap_to_levels(mode.center) > least_gap &&
        members >= tuning.line_share * static_cast<double>(count)) {
      levels.push_back(mode.center);
    }
  }
  // Blur leaves strays of all values, and dims a line to one that no class has.
  if (levels.size() > known && !edges_are_sharp(levels, stats)) levels.resize(known);
}

// Counted on window means, because noisy pixels of a large class would swell a small neighbor.
Vector share_penalties(const RankedSample& sample, const Centers& levels, double noise) {
  Vector counts(levels.size(), 1);
  for (const Neighborhood& pixel : first_pixels(sample, tuning.measured_rows))
    counts[nearest_index(levels, pixel.mean())] += 1;
  const double most = std::ranges::max(counts);
  Vector penalties;
  for (const double count : counts)
    penalties.push_back(2 * noise * noise * math::log(most / count));

  // No class may lose its own level to a neighbor.
  for (std::size_t round = 1; round < levels.size(); ++round) {
    for (std::size_t a = 0; a < levels.size(); ++a) {
      for (std::size_t b = 0; b < levels.size(); ++b) {
        penalties[a] = std::min(
            penalties[a], penalties[b] + tuning.greatest_shift * squared_gap(levels[a], levels[b]));
      }
    }
  }
  return penalties;
}

}  // namespace

Centers flat_levels(const RankedSample& sample, const SampleStats& stats) {
  if (!stats.even_channels || !std::isnormal(stats.window_variance)) return {};
  const Points windows = gather_flat(
      sample, [&](const Neighborhood& pixel) { return stats.is_flat(pixel); },
      [](const Neighborhood& pixel) { return pixel.mean(); });
  // More channels give chance more directions in which to make a peak.
  const Prominence weak_peak{.errors = tuning.peak_errors * std::sqrt(std::sqrt(windows.channels))};
  Centers levels;
  add_levels(levels, windows,
             {1, stats.correlated ? strong_peak : weak_peak, tuning.crowded_gap, true}, stats);
  if (!levels_explain(levels, stats)) return {};
  if (stats.correlated) return levels;

  // A class may be too thin for any whole window.
  const Points corners = gather_flat(
      sample, [&](const Neighborhood& pixel) { return stats.has_flat_corner(pixel); },
      [](const Neighborhood& pixel) { return pixel.corner_mean(); });
  Centers with_thin = levels;
  add_levels(with_thin, corners,
             {tuning.corner_spread, weak_peak, tuning.corner_crowded_gap, false}, stats);
  add_line_levels(with_thin, sample, stats);
  return with_thin.size() <= tuning.most_levels ? with_thin : levels;
}

void keep_strongest(Centers& levels, std::size_t count) {
  while (levels.size() > count) {
    const Vector gaps = gaps_to_next(levels);
    // Of the closest pair, this finds the weaker.
    const auto closest = std::min_element(gaps.rbegin(), gaps.rend());
    const bool crowds = *closest < tuning.shade_gap * usual_gap(levels);
    levels.erase(levels.end() - 1 - (crowds ? closest - gaps.rbegin() : 0));
  }
}

Clustering classes_between(const Points& points, const Vector& thresholds) {
  Clustering classes;
  std::size_t first = 0;
  for (std::size_t j = 0; j <= thresholds.size(); ++j) {
    const std::size_t last =
        j < thresholds.size()
            ? std::ranges::upper_bound(points.values, thresholds[j]) - points.values.begin()
            : points.size();
    if (last <= first) continue;
    if (first > 0) classes.thresholds.push_back(thresholds[j - 1]);
    classes.centers.push_back({mean_of_run(points, first, last)});
    first = last;
  }
  return classes;
}

Clustering classes_around(const Points& points, Centers centers) {
  if (points.channels > 1) {
    Clustering classes;
    classes.centers = std::move(centers);
    return classes;
  }
  std::ranges::sort(centers);
  Vector thresholds;
  for (std::size_t j = 1; j < centers.size(); ++j)
    thresholds.push_back(std::midpoint(centers[j - 1][0], centers[j][0]));
  return classes_between(points, thresholds);
}

Clustering weighed_classes(const Points& points, const RankedSample& sample, Centers levels,
                           double noise) {
  std::ranges::sort(levels);
  const Vector penalties = share_penalties(sample, levels, noise);
  if (points.channels > 1) {
    Clustering classes = classes_around(points, std::move(levels));
    classes.penalties = penalties;
    return classes;
  }
  Vector thresholds;
  for (std::size_t j = 1; j < levels.size(); ++j) {
    const double below = levels[j - 1][0];
    const double above = levels[j][0];
    thresholds.push_back(std::midpoint(below, above) +
                         (penalties[j] - penalties[j - 1]) / (2 * (above - below)));
  }
  return classes_between(points, thresholds);
}

}  // namespace isopleth::modes
