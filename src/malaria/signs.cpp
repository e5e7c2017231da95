#include "malaria/signs.hpp"

#include <cmath>
#include <numbers>

#include "grid/distance.hpp"
#include "grid/separable.hpp"
#include "malaria/spots.hpp"
#include "malaria/statistics.hpp"
#include "summary/quantile.hpp"

namespace isopleth::smear {
namespace {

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

}  // namespace

Signs measure_signs(const Colors& absorbed, const Mask& inside, float ink_level) {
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

}  // namespace isopleth::smear
