#include "malaria/spots.hpp"

#include <cmath>

#include "grid/separable.hpp"
#include "malaria/statistics.hpp"

namespace isopleth::smear {
namespace {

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

}  // namespace

Grid<float> dots_of(const Grid<float>& plane, const Mask& cell, const Mask& zone) {
  const float level = median(values_inside(plane, zone, 3));
  const Grid<float> excess = grid_of(cell.shape(), [&](std::size_t i) {
    return cell[i] != 0 ? std::max(plane[i] - level, 0.0F) : 0;
  });
  const Grid<float> dots = spot_strength(excess, dot_sigma);
  return grid_of(cell.shape(), [&](std::size_t i) { return zone[i] != 0 ? dots[i] : 0; });
}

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

Grid<float> fine_detail(const Grid<float>& plane, const Mask& zone) {
  const Grid<float> relief =
      gaussian_blur_within(plane, zone, {0, relief_sigma, relief_sigma}, one_thread);
  return grid_of(zone.shape(),
                 [&](std::size_t i) { return zone[i] != 0 ? plane[i] - relief[i] : 0; });
}

Grid<float> specks_of(const Grid<float>& detail) {
  return spot_strength(detail, speck_sigma);
}

}  // namespace isopleth::smear
