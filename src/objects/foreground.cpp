#include "objects/foreground.hpp"

#include <cmath>
#include <numbers>

#include "grid/components.hpp"
#include "grid/grid.hpp"
#include "grid/moments.hpp"
#include "grid/separable.hpp"
#include "grid/watershed.hpp"
#include "image/tile_values.hpp"
#include "objects/polarity.hpp"
#include "objects/value_sample.hpp"

namespace isopleth {
namespace {

// Lengths are shares of the typical radius, sizes of the typical size, values of the typical level.
constexpr double smoothing_sigma = 0.05;
constexpr double seam_half_width = 0.15;
constexpr float foot_level = 0.12F;
constexpr float speck_peak = 0.8F;
// In standard deviations of the background.
constexpr float foot_sigmas = 3;
constexpr int most_light_spots = 2;

struct ObjectScale {
  double radius;
  double size;
  float level;
  float noise;
};

struct PartValues {
  double size = 0;
  double sum = 0;
  float lowest = std::numeric_limits<float>::max();
  float peak = 0;
  bool at_edge = false;
};

// Of the values above the part's floor, if floors are given.
std::vector<PartValues> values_of_parts(const Runs& parts, const Grid<float>& values,
                                        std::span<const float> floors = {}) {
  std::vector<PartValues> result(parts.count + 1);
  for (std::int64_t row = 0; row < parts.rows(); ++row) {
    const bool on_edge = row % values.height() == 0 || (row + 1) % values.height() == 0;
    for (const Run& run : parts.row(row)) {
      PartValues part = result[run.label];
      part.at_edge = part.at_edge || on_edge || run.begin == 0 || run.end == values.width();
      for (const float value : std::span(values.row(row) + run.begin, run.end - run.begin)) {
        if (!floors.empty() && value < floors[run.label]) continue;
        ++part.size;
        part.sum += value;
        part.lowest = std::min(part.lowest, value);
        part.peak = std::max(part.peak, value);
      }
      result[run.label] = part;
    }
  }
  return result;
}

Mask valid_pixels_above(const Grid<float>& values, float threshold, const Mask& valid) {
  Mask mask = pixels_above(values, threshold);
  clear_left_out(valid.data(), mask.size(), mask.data(), 1);
  return mask;
}

ObjectScale measure_object_scale(const Signal& signal, const Mask& valid, const PerAxis& spacing,
                                 const Execution& execution) {
  const auto radius_of = [&](const Grid<float>& values) {
    return typical_radius(valid_pixels_above(values, signal.level / 2, valid), spacing);
  };
  constexpr int most_rounds = 3;
  constexpr double pattern_sigma = 0.2;
  constexpr double settled_growth = 1.15;
  double radius = radius_of(signal.values);
  // A pattern on the objects makes them seem small, until it is blurred away.
  for (int round = 0; round < most_rounds; ++round) {
    const double before = radius;
    radius = std::max(
        radius, radius_of(gaussian_blur_within(
                    signal.values, valid, in_pixels(pattern_sigma * radius, spacing), execution)));
    if (radius < settled_growth * before) break;
  }
  const PerAxis radii = in_pixels(radius, spacing);
  const double thickness =
      signal.values.depth() > 1
          ? std::clamp(radii[0] * 4 / 3, 1.0, static_cast<double>(signal.values.depth()))
          : 1;
  return {radius, std::numbers::pi * radii[1] * radii[2] * thickness, signal.level, signal.noise};
}

// Each hill has its own threshold, so a dim object keeps its size beside a bright one.
Mask threshold_hills(const Grid<float>& smooth, const Mask& valid, const ObjectScale& scale,
                     float foot) {
  constexpr double least_dip = 0.06;
  constexpr float dip_sigmas = 5;
  constexpr float top_share = 0.4F;
  constexpr float edge_share = 0.48F;
  constexpr float highest_edge = 0.7F;
  constexpr int flood_levels = 512;
  Mask mask = valid_pixels_above(smooth, foot, valid);
  Grid<float> depths(smooth.shape());
  std::ranges::transform(smooth, depths.begin(),
                         [&, offset = dip_sigmas * scale.noise](float value) {
                           return -rough_log(std::max(value, foot) + offset);
                         });
  const Runs hills = runs_of(watershed(depths, least_dip, mask, flood_levels).labels, {1});
  std::vector<float> floors;
  for (const PartValues& hill : values_of_parts(hills, smooth))
    floors.push_back(top_share * hill.peak);
  const std::vector<PartValues> tops = values_of_parts(hills, smooth, floors);
  for (std::int64_t row = 0; row < hills.rows(); ++row) {
    for (const Run& run : hills.row(row)) {
      const auto top = static_cast<float>(tops[run.label].sum / tops[run.label].size);
      const float edge = std::min(edge_share * top, highest_edge * scale.level);
      std::transform(smooth.row(row) + run.begin, smooth.row(row) + run.end,
                     mask.row(row) + run.begin, [edge](float value) { return value > edge; });
    }
  }
  return mask;
}

// The gaps between objects that touch reach down to the background, and have hollow sides.
void fill_dim_spots(Mask& mask, const Grid<float>& smooth, const ObjectScale& scale,
                    const Execution& execution) {
  constexpr double pinhole_size = 0.003;
  constexpr double dim_level = 0.2;
  constexpr double least_round_pixels = 20;
  constexpr double least_roundness = 0.92;
  const Runs holes = find_holes(mask, execution);
  const std::vector<PartValues> values = values_of_parts(holes, smooth);
  const std::vector<Moments> moments = moments_of(holes);
  std::vector<bool> filled(holes.count + 1);
  for (std::uint32_t i = 1; i <= holes.count; ++i) {
    const double size = values[i].size;
    const bool round =
        mask.depth() > 1 ||
        (size >= least_round_pixels && size > least_roundness * moments[i].ellipse_size(false));
    filled[i] = values[i].lowest > dim_level * scale.level || (round && size < scale.size) ||
                size < pinhole_size * scale.size;
  }
  add_runs(keep_labels(holes, filled), mask);
}

// The smaller a part, the more it must stand out. `top` is what reaches `speck_peak` before the
// smoothing, which flattens a small object among large ones.
bool is_object(const PartValues& part, const PartValues& top, const ObjectScale& scale) {
  constexpr float least_sigmas = 6;
  constexpr double large_size = 0.25;
  constexpr double large_peak = 0.2;
  constexpr double cut_off_peak = 0.6;
  constexpr double small_size = 0.012;
  constexpr double small_peak = 0.3;
  constexpr double crumb_pixels = 3;
  constexpr double speck_pixels = 6;
  constexpr double least_top_pixels = 12;
  const double size = part.size / scale.size;
  const double peak = part.peak / scale.level;
  if (part.peak < least_sigmas * scale.noise) return false;
  if (size > large_size) return peak > large_peak;
  // At the image's edge, that may be the glow of an object beyond it.
  if (part.at_edge && peak < cut_off_peak) return false;
  if (top.size > least_top_pixels) return true;
  if (size > small_size && part.size > crumb_pixels) return peak > small_peak;
  return part.size > speck_pixels && peak > speck_peak;
}

// Light that the background's polynomial cannot follow is wide, and has no edge.
bool is_spot_of_light(const Grid<float>& smooth, const Mask& valid, const ObjectScale& scale) {
  constexpr double least_radius_pixels = 24;
  constexpr double least_radius_share = 0.1;
  // From each tenth of its peak to the next, a bell curve loses over a fifth of its area.
  constexpr double most_area_kept = 0.9;
  const auto side = static_cast<double>(std::min(smooth.height(), smooth.width()));
  if (smooth.depth() > 1 || scale.radius < std::max(least_radius_pixels, least_radius_share * side))
    return false;
  const float peak = std::ranges::max(smooth);
  const auto area = [&](int tenths) {
    const Mask above = valid_pixels_above(smooth, static_cast<float>(tenths) * peak / 10, valid);
    return static_cast<double>(std::ranges::count(above, 1));
  };
  for (int tenth = 2; tenth < 8; ++tenth) {
    if (area(tenth + 1) > most_area_kept * area(tenth)) return false;
  }
  return true;
}

// Takes out the thin lines that are darker than both of their sides.
Mask cores_of(const Mask& mask, const Grid<float>& smooth, const PerAxis& half_width,
              const Execution& execution) {
  constexpr float seam_share = 0.82F;
  Reach reach;
  std::ranges::transform(half_width, reach.begin(),
                         [](double pixels) { return std::lround(pixels); });
  const Grid<float> closed =
      sliding_minimum(sliding_maximum(smooth, reach, execution), reach, execution);
  Mask cores(mask.shape());
  std::transform(smooth.begin(), smooth.end(), closed.begin(), cores.begin(),
                 [&](float value, float around) { return value > seam_share * around; });
  std::transform(cores.begin(), cores.end(), mask.begin(), cores.begin(),
                 std::bit_and<std::uint8_t>());
  fill_holes(cores, INT64_MAX, execution);
  return cores;
}

}  // namespace

ObjectPixels outline_objects(const Signal& signal, const Mask& valid, const PerAxis& spacing,
                             const Execution& execution) {
  const ObjectScale scale = measure_object_scale(signal, valid, spacing, execution);
  Grid<float> smooth = gaussian_blur_within(
      signal.values, valid, in_pixels(smoothing_sigma * scale.radius, spacing), execution);
  const float foot = std::max(foot_level * scale.level, foot_sigmas * scale.noise);
  Mask mask = threshold_hills(smooth, valid, scale, foot);
  fill_dim_spots(mask, smooth, scale, execution);
  clear_left_out(valid.data(), mask.size(), mask.data(), 1);

  Runs parts = runs_of(mask, true, execution);
  connect_runs(parts, Connectivity::corners, execution);
  std::vector<bool> kept;
  const std::vector<PartValues> tops = values_of_parts(
      parts, signal.values, std::vector<float>(parts.count + 1, speck_peak * scale.level));
  for (const PartValues& part : values_of_parts(parts, smooth))
    kept.push_back(is_object(part, tops[kept.size()], scale));
  if (std::ranges::count(kept, true) <= most_light_spots && is_spot_of_light(smooth, valid, scale))
    return {make_runs(smooth.shape())};

  Mask cores =
      cores_of(mask, smooth, in_pixels(seam_half_width * scale.radius, spacing), execution);
  for (float& value : smooth) value = std::max(value, foot);
  return {keep_labels(parts, kept), {std::move(smooth), std::move(cores)}};
}

}  // namespace isopleth
