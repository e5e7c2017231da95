#include "cluster/modes/uneven_classes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "cluster/algorithms.hpp"
#include "cluster/clustering.hpp"
#include "cluster/compaction.hpp"
#include "cluster/modes/boundaries.hpp"
#include "cluster/modes/lone_class.hpp"
#include "cluster/modes/objects.hpp"
#include "cluster/modes/value_line.hpp"
#include "summary/quantile.hpp"

namespace isopleth::modes {
namespace {

constexpr std::size_t fewest_tones = 3;
// With a class for padding, eight.
constexpr std::size_t most_tones = 7;
constexpr double least_explained_color_variance = 0.9;
constexpr std::size_t compact_colors = 128;

// The surveyed values, without those far beyond nearly all others.
Points values_without_outliers(const std::vector<Neighborhood>& pixels) {
  constexpr double inner_share = 0.98;
  constexpr double farthest_in_radii = 4;
  constexpr std::size_t most_for_median = 255;
  const std::size_t channels = pixels[0].value().size();
  Vector middle(channels);
  Vector scratch(std::min(pixels.size(), most_for_median));
  for (std::size_t c = 0; c < channels; ++c) {
    for (std::size_t i = 0; i < scratch.size(); ++i) scratch[i] = pixels[i].value()[c];
    middle[c] = quantile(scratch, 0.5);
  }
  scratch.clear();
  for (const Neighborhood& pixel : pixels) scratch.push_back(squared_gap(pixel.value(), middle));
  const double limit = farthest_in_radii * farthest_in_radii * quantile(scratch, inner_share);
  Points values = no_points(static_cast<int>(channels));
  for (const Neighborhood& pixel : pixels) {
    if (squared_gap(pixel.value(), middle) <= limit) append_point(values, pixel.value(), 1);
  }
  return values;
}

// The principal axis, from dark to bright.
Vector brightening_axis(const Points& values) {
  Vector axis = axes_of(values).principal;
  if (std::accumulate(axis.begin(), axis.end(), 0.0) < 0)
    std::ranges::transform(axis, axis.begin(), std::negate());
  return axis;
}

Points sorted_positions(Vector positions) {
  std::ranges::sort(positions);
  Points line = no_points(1);
  for (const double position : positions) {
    if (line.values.empty() || line.values.back() != position) append_point(line, {&position, 1});
    line.weights.back() += 1;
  }
  return line;
}

// One-channel points in at most a few hundred cells, with far values drawn in.
Points tone_cells(const ValueLine& line) {
  constexpr double cells_in_range = 128;
  const double low = line.at(0.02);
  const double high = line.at(0.98);
  const double range = high - low;
  const Points& points = line.points();
  Points cells = no_points(1);
  for (std::size_t first = 0, last = 0; first < points.size(); first = last) {
    const double start = std::clamp(points.values[first], low - range / 2, high + range / 2);
    double weight = 0;
    double offset = 0;
    for (; last < points.size(); ++last) {
      const double beyond =
          std::clamp(points.values[last], low - range / 2, high + range / 2) - start;
      if (last > first && beyond > range / cells_in_range) break;
      weight += points.weights[last];
      offset += points.weights[last] * beyond;
    }
    const double mean = start + offset / weight;
    append_point(cells, {&mean, 1}, weight);
  }
  return cells;
}

Centers tones(const Points& cells, std::size_t count, FitSettings settings) {
  settings.k = static_cast<int>(std::min(count, cells.size()));
  return kmeans_start(cells, settings);
}

Centers color_tones(const Points& values, std::size_t fewest, const FitSettings& settings) {
  const Vector mean = mean_of(values);
  const double total = squared_error(values, {mean});
  const SafeScale scale(values);
  Compaction compaction(scale.points());
  std::size_t count = fewest;
  for (; count < most_tones; ++count) {
    const Centers parts = scale.restored(compaction.refine_to(count));
    if (squared_error(values, parts) <= (1 - least_explained_color_variance) * total) break;
  }
  Points cells = compaction.refine_to(compact_colors);
  Centers restored = scale.restored(cells);
  cells.values.clear();
  for (const Vector& color : restored)
    cells.values.insert(cells.values.end(), color.begin(), color.end());
  return tones(cells, count, settings);
}

}  // namespace

Clustering uneven_classes(const Points& points, const std::vector<Neighborhood>& pixels,
                          const Survey& survey, const FitSettings& settings) {
  const bool gray = points.channels == 1;
  const Points values = values_without_outliers(pixels);
  const Vector axis = gray ? Vector{1} : brightening_axis(values);
  const Vector positions = gray ? Vector() : project(values, axis);
  const ValueLine line(gray ? points : sorted_positions(positions), gray ? 0 : survey.step);
  const auto cut_at = [&](const Vector& thresholds, const char* basis) {
    Clustering classes;
    if (gray) classes = classes_between(points, thresholds);
    for (std::ptrdiff_t part = 0; !gray && part <= std::ssize(thresholds); ++part) {
      classes.centers.push_back(mean_where(values, [&](std::size_t i) {
        return std::ranges::lower_bound(thresholds, positions[i]) - thresholds.begin() == part;
      }));
    }
    classes.basis = basis;
    return classes;
  };

  std::vector<Peak> peaks = line.peaks();
  const auto suits = [&](std::size_t count) {
    return !settings.k || std::cmp_equal(count, *settings.k);
  };
  const std::optional<Background> background = line.background(std::sqrt(survey.window_variance));
  const std::optional<double> threshold = object_threshold(line, peaks, background, pixels, axis);
  if (threshold && suits(2)) {
    return cut_at({*threshold}, "One group of objects stands out from an even background.");
  }
  if (settings.k.value_or(1) <= 2 && peaks.size() <= 1 &&
      varies_like_noise(values, pixels, survey)) {
    return noise_and_outliers(points, values, survey.step);
  }
  if (suits(peaks.size()) && line.stand_apart(peaks)) {
    Vector valleys;
    for (std::size_t j = 0; j + 1 < peaks.size(); ++j) valleys.push_back(peaks[j].end);
    return cut_at(valleys, "The values fall into groups with deep valleys between them.");
  }

  if (settings.k) {
    if (!gray || std::ssize(peaks) < *settings.k)
      return classes_around(points, tones(points, *settings.k, settings));
    std::ranges::stable_sort(peaks, std::greater(), &Peak::height);
    Centers highest;
    for (int j = 0; j < *settings.k; ++j) highest.push_back({peaks[j].position});
    return classes_around(points, std::move(highest));
  }
  // Color needs one more class than gray, and so does a scan with a dark background.
  const bool needs_more = !gray || (background && background->is_dark);
  const std::size_t count =
      std::clamp(peaks.size(), fewest_tones + (needs_more ? 1 : 0), most_tones);
  Clustering classes = classes_around(points, gray ? tones(tone_cells(line), count, settings)
                                                   : color_tones(values, count, settings));
  classes.basis = "The values vary gradually, so the classes are ranges that summarize them.";
  return classes;
}

}  // namespace isopleth::modes
