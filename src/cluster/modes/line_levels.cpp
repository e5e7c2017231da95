#include "cluster/modes/line_levels.hpp"

#include <algorithm>
#include <cmath>

#include "cluster/clustering.hpp"
#include "cluster/modes/density_peaks.hpp"

namespace isopleth::modes {
namespace {

constexpr std::size_t most_line_pixels = 12'000;
constexpr Prominence line_prominence{.share = 0.6, .errors = 3};
constexpr double least_line_gap_in_noise = 2;
constexpr double least_line_gap_in_gaps = 0.45;
// A pixel's squared distance from its window's mean, over the window's variance.
constexpr double least_line_contrast = 0.35;
constexpr double least_line_share = 0.003;
constexpr double least_share_on_lines = 0.3;

// Whether the pixels at edges lie about as close to a level as noise puts any pixel.
bool edges_are_sharp(const Centers& levels, const Survey& survey) {
  // In variances of the noise.
  constexpr double least_edge_variance = 3;
  constexpr double most_mean_offset = 1.15;
  constexpr double most_counted_offset = 9;
  const double expected = static_cast<double>(levels[0].size()) * survey.window_variance;
  double excess = 0;
  for (const Neighborhood& pixel : survey.pixels) {
    if (pixel.variance() < least_edge_variance * survey.window_variance) continue;
    const double offset = squared_gap(levels[nearest(levels, pixel.value())], pixel.value());
    excess += std::min(offset / expected, most_counted_offset) - most_mean_offset;
  }
  return excess <= 0;
}

}  // namespace

// A sharp line has no flat window at all, but its pixels share a value that no level has. Unlike
// those of a blurred edge, they are not close to their windows' means.
void add_line_levels(Centers& levels, const RankedSample& sample, const Survey& survey) {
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
  const Vector gaps = gaps_to_next(levels);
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
  if (levels.size() > known && !edges_are_sharp(levels, survey)) levels.resize(known);
}

}  // namespace isopleth::modes
