#include "malaria/infection.hpp"

#include <cmath>
#include <numbers>

#include "estimate/statistics.hpp"
#include "grid/distance.hpp"
#include "grid/separable.hpp"
#include "malaria/smear.hpp"

namespace isopleth::smear {
namespace {

// Small things inside one cell, on grids at the detail radius.

constexpr float speck_sigma = 1.1F;
constexpr float dot_sigma = 1.6F;
constexpr double relief_sigma = 2;
constexpr float platelet_sigma = 4;

// The weaker of the two curvatures of the blurred values, where both are those of a peak. Edges
// and lines bend one way only, and so give nothing.
Grid<float> spot_strength(const Grid<float>& values, float sigma) {
  const Grid<float> blurred = gaussian_blur(values, sigma, one_thread);
  Grid<float> strength(values.shape(), 0);
  const std::int64_t width = values.width();
  const float* at = blurred.data();
  float* out = strength.data();
  for (std::int64_t i = width + 1, end = std::ssize(values) - width - 1; i < end; ++i) {
    const float xx = 2 * at[i] - at[i - 1] - at[i + 1];
    const float yy = 2 * at[i] - at[i - width] - at[i + width];
    const float xy =
        (at[i + width + 1] + at[i - width - 1] - at[i + width - 1] - at[i - width + 1]) / 4;
    const float weaker = (xx + yy) / 2 - std::sqrt((xx - yy) * (xx - yy) / 4 + xy * xy);
    out[i] = std::max(weaker, 0.0F) * sigma * sigma;
  }
  for (std::int64_t y = 0; y < values.height(); ++y)
    strength.row(y)[0] = strength.row(y)[width - 1] = 0;
  return strength;
}

// 1 up to `from`, and 0 from `to` on.
float fading(float value, float from, float to) {
  return std::clamp((to - value) / (to - from), 0.0F, 1.0F);
}

/// The strength of dots of a chromatin's size in `zone`, and 0 elsewhere. Only what exceeds the
/// cell's own level counts, so neither its rim nor its pale middle does.
Grid<float> dots_of(const Grid<float>& plane, const Mask& cell, const Mask& zone) {
  const float level = median(values_inside(plane, zone, 3));
  const Grid<float> excess = grid_of(cell.shape(), [&](std::size_t i) {
    return cell[i] != 0 ? std::max(plane[i] - level, 0.0F) : 0;
  });
  const Grid<float> dots = spot_strength(excess, dot_sigma);
  return grid_of(cell.shape(), [&](std::size_t i) { return zone[i] != 0 ? dots[i] : 0; });
}

/// From 0 to 1, for the dot at this index. Dirt takes blue as it takes green, and platelets and
/// lumps of stain are wider than chromatin.
float likeness_to_chromatin(const Colors& absorbed, std::int64_t place) {
  constexpr std::int64_t reach = 12;
  const Shape& shape = absorbed[green].shape();
  const Box dot{.y = place / shape.width, .x = place % shape.width, .height = 1, .width = 1};
  const Box around = dot.grown(reach, shape);
  const std::size_t middle = around.index(0, dot.y, dot.x);
  const Grid<float> greens = cut_out(absorbed[green], around);
  const float narrow = spot_strength(greens, dot_sigma)[middle];
  const auto contrast = [&](const Grid<float>& plane) {
    return gaussian_blur(plane, speck_sigma, one_thread)[middle] -
           gaussian_blur(plane, platelet_sigma, one_thread)[middle];
  };
  const float in_green = contrast(greens);
  if (narrow <= 0 || in_green <= 0) return 0;
  return fading(contrast(cut_out(absorbed[blue], around)) / in_green, 0.4F, 0.6F) *
         fading(spot_strength(greens, platelet_sigma)[middle] / narrow, 1, 1.5F);
}

/// The plane in `zone` without the cell's own relief, whose pale middle bends as a speck does.
Grid<float> fine_detail(const Grid<float>& plane, const Mask& zone) {
  const Grid<float> relief =
      gaussian_blur_within(plane, zone, {0, relief_sigma, relief_sigma}, one_thread);
  return grid_of(zone.shape(),
                 [&](std::size_t i) { return zone[i] != 0 ? plane[i] - relief[i] : 0; });
}

/// The strength of the smallest peaks.
Grid<float> specks_of(const Grid<float>& detail) {
  return spot_strength(detail, speck_sigma);
}

// Lengths are in pixels at the detail radius.
constexpr float body_radius = detail_radius / 2;
constexpr std::int64_t ink_reach = 6;
// Depths below the outline. Dots may lie at the rim, but its edge would pass for specks.
constexpr float dot_depth = 1;
constexpr float relief_depth = 3;
constexpr float rim_depth = 5;
constexpr float clearing_depth = 7;
constexpr float grain_depth = 8;

float mean_inside(const Grid<float>& values, const Mask& mask) {
  float sum = 0;
  float count = 0;
  for (std::size_t i = 0, size = values.size(); i < size; ++i) {
    if (mask[i] == 0) continue;
    sum += values[i];
    ++count;
  }
  return sum / std::max(count, 1.0F);
}

// How far each pixel lies inside the cell's body: what a disc of half the radius can reach within
// the outline. That leaves out platelets and debris that stick to the cell.
Grid<float> depth_in_body(const Mask& inside) {
  const Grid<float> depth = distance_transform(inside, unit_spacing, one_thread);
  const Mask outer =
      mask_where(inside.shape(), [&](std::size_t i) { return depth[i] <= body_radius; });
  const Grid<float> from_middle = distance_transform(outer, unit_spacing, one_thread);
  return grid_of(inside.shape(), [&](std::size_t i) { return body_radius - from_middle[i]; });
}

Mask clear_of_ink(const Colors& absorbed, float ink_level) {
  constexpr float neutral = 0.8F;
  const Mask clear = mask_where(absorbed[red].shape(), [&](std::size_t i) {
    const auto [least, most] =
        std::minmax({absorbed[red][i], absorbed[green][i], absorbed[blue][i]});
    return least <= ink_level || least <= neutral * most;
  });
  return eroded(clear, {0, ink_reach, ink_reach}, one_thread);
}

// In robust standard deviations above the field's typical cell.
constexpr float infected_by_chromatin = 13;
constexpr float infected_by_red_dot = 8;
constexpr float infected_by_all_features = 10;

// Shares of the light that a red cell passes, with the glare of the optics added to both.
constexpr float passed_by_nucleus = 0.7F;
constexpr float passed_by_smudge = 0.9F;
constexpr float glare = 0.3F;
// A grown parasite can be as dark as a nucleus, but has pigment.
constexpr float least_pigment = 0.0015F;
// Overstained cells pass less green than this share of their red.
constexpr float overstained_below = 0.45F;
// Degrees of compactness.
constexpr float smooth_outline = 0.95F;
constexpr float ragged_outline = 0.85F;
constexpr float shapeless = 0.5F;

// The median and robust standard deviation of one feature among a field's cells.
class Baseline {
 public:
  // `least_sigma` keeps a very even field from making much of a small difference.
  Baseline(std::span<const CellFeatures> cells, float CellFeatures::*feature, float least_sigma)
      : feature_(feature) {
    constexpr float sigmas_per_deviation = 1.48F;
    std::vector<float> values;
    for (const CellFeatures& cell : cells) values.push_back(cell.*feature);
    median_ = median(values);
    const float sigma = sigmas_per_deviation * median_deviation(std::move(values), median_);
    sigma_ = std::sqrt(sigma * sigma + least_sigma * least_sigma);
  }

  float typical() const { return median_; }
  float z_score(const CellFeatures& cell) const { return (cell.*feature_ - median_) / sigma_; }

 private:
  float CellFeatures::*feature_;
  float median_;
  float sigma_;
};

class FieldBaseline {
 public:
  explicit FieldBaseline(std::span<const CellFeatures> cells)
      : dot_(cells, &CellFeatures::dot, 0.003F),
        dense_dot_(cells, &CellFeatures::dense_dot, 0.006F),
        red_dot_(cells, &CellFeatures::red_dot, 0.0015F),
        grain_(cells, &CellFeatures::grain, 0.0005F),
        clearings_(cells, &CellFeatures::clearings, 0.000025F),
        tint_(cells, &CellFeatures::tint, 0.02F),
        area_(cells, &CellFeatures::area, 0.15F),
        darkness_(cells, &CellFeatures::darkness, 0),
        overstained_(Baseline(cells, &CellFeatures::green_to_red, 0).typical() <
                     overstained_below) {}

  bool is_red_cell(const CellFeatures& cell) const {
    const float passed = (1 + glare - cell.darkness) / (1 + glare - darkness_.typical());
    const bool nucleus = passed < passed_by_nucleus && cell.pigment < least_pigment;
    const bool smudge = passed < passed_by_smudge && cell.compactness < ragged_outline;
    return !nucleus && !smudge && cell.compactness >= shapeless;
  }

  float score(const CellFeatures& cell) const {
    // A young ring may show nothing but its chromatin.
    float ring = cell.chromatin * dense_dot_.z_score(cell) / infected_by_chromatin;
    // Overstained cells absorb nearly all green light, so there chromatin shows only in red.
    if (overstained_ && cell.compactness >= ragged_outline)
      ring = std::max(ring, red_dot_.z_score(cell) / infected_by_red_dot);
    // Healthy cells can be large, oddly tinted or dirty, so those features are capped.
    const float together = std::max(grain_.z_score(cell), 0.0F) +
                           std::clamp(dot_.z_score(cell), 0.0F, 16.0F) / 3 +
                           std::min(std::abs(tint_.z_score(cell)), 4.0F) / 2 +
                           std::clamp(clearings_.z_score(cell), 0.0F, 4.0F) / 2 +
                           std::clamp(area_.z_score(cell), -2.0F, 2.0F);
    // What makes an outline ragged is mostly debris, which brings specks of its own.
    const float doubt = std::clamp(
        (smooth_outline - cell.compactness) / (smooth_outline - ragged_outline), 0.0F, 2.0F);
    return std::max({0.0F, ring, (together - 1.5F * doubt) / infected_by_all_features});
  }

 private:
  Baseline dot_, dense_dot_, red_dot_, grain_, clearings_, tint_, area_, darkness_;
  bool overstained_;
};

}  // namespace

CellFeatures measure_features(const Colors& absorbed, const Mask& inside, float ink_level) {
  const Shape& shape = inside.shape();
  const Grid<float> depth = depth_in_body(inside);
  const Mask clear = clear_of_ink(absorbed, ink_level);
  const auto zone = [&](float from, float to = detail_radius) {
    return mask_where(shape, [from, to, seen = clear.data(), at = depth.data()](std::size_t i) {
      return (seen[i] != 0) & (at[i] >= from) & (at[i] < to);
    });
  };
  const Mask body = zone(dot_depth);
  const Mask inner = zone(relief_depth);
  const auto pixels = static_cast<float>(std::max(std::ranges::count(inside, 1), 1L));
  const auto in_body = std::ranges::count_if(depth, [](float value) { return value >= 0; });

  // Purple takes red and green, and passes blue.
  const auto purple = [&](auto scale) {
    return grid_of(shape, [&](std::size_t i) {
      return scale(absorbed[red][i]) + scale(absorbed[green][i]) - scale(absorbed[blue][i]) / 2;
    });
  };
  const Grid<float> dense_dots =
      dots_of(purple([](float share) { return density_of(share); }), inside, body);
  const float* densest = std::ranges::max_element(dense_dots);

  const Grid<float> gray = grid_of(shape, [&](std::size_t i) {
    return (absorbed[red][i] + absorbed[green][i] + absorbed[blue][i]) / 3;
  });
  const Grid<float> detail = fine_detail(gray, inner);
  const Grid<float> inverse = grid_of(shape, [&](std::size_t i) { return -detail[i]; });
  Grid<float> specks = specks_of(detail);
  // So that many faint specks outweigh one grain of dirt.
  for (float& speck : specks) speck = std::sqrt(speck);
  const auto passed = [&](int channel) {
    return std::max(1 - mean_inside(absorbed[channel], inner), 0.01F);
  };
  return {.dot = std::ranges::max(dots_of(purple(std::identity()), inside, inner)),
          .dense_dot = *densest,
          .chromatin = likeness_to_chromatin(absorbed, densest - dense_dots.begin()),
          .red_dot = std::ranges::max(dots_of(absorbed[red], inside, inner)),
          .grain = mean_inside(specks, zone(grain_depth)),
          .clearings = mean_inside(specks_of(inverse), zone(clearing_depth)),
          .pigment = mean_inside(specks_of(fine_detail(absorbed[blue], inner)), zone(rim_depth)),
          .tint = mean_inside(absorbed[green], zone(dot_depth, rim_depth)),
          .area = pixels / (std::numbers::pi_v<float> * detail_radius * detail_radius),
          .darkness = quantile(values_inside(absorbed[green], body, 3), 0.75),
          .green_to_red = passed(green) / passed(red),
          .compactness = static_cast<float>(in_body) / pixels};
}

std::vector<std::optional<float>> score_cells(std::span<const CellFeatures> cells) {
  const FieldBaseline baseline(cells);
  std::vector<std::optional<float>> scores;
  for (const CellFeatures& cell : cells)
    scores.push_back(baseline.is_red_cell(cell) ? std::optional(baseline.score(cell))
                                                : std::nullopt);
  return scores;
}

float score_alone(const CellFeatures& cell) {
  // Of one tint and size with it, and as smooth as the healthy cells of most fields.
  const CellFeatures healthy{.dot = 0.015F,
                             .dense_dot = 0.03F,
                             .grain = 0.006F,
                             .clearings = 0.00025F,
                             .tint = cell.tint,
                             .area = cell.area};
  return FieldBaseline({&healthy, 1}).score(cell);
}

}  // namespace isopleth::smear
