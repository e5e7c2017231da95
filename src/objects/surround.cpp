#include "objects/surround.hpp"

#include <cmath>
#include <numeric>

#include "grid/components.hpp"
#include "grid/moments.hpp"
#include "grid/separable.hpp"
#include "image/tile_values.hpp"
#include "objects/value_sample.hpp"

namespace isopleth {
namespace {

// How far each pixel is from the value of a corner at which a constant stretch of the image's edge
// starts; empty if there is no such corner.
Grid<float> distance_from_surround(const Planes& planes, std::size_t& corner) {
  constexpr std::int64_t stretch = 8;
  const Shape& shape = planes.channels[0].shape();
  if (std::min(shape.height, shape.width) < stretch) return {};
  const std::int64_t last = std::ssize(planes.channels[0]) - 1;
  const auto constant = [&](std::int64_t start, std::int64_t step) {
    for (std::int64_t i = start; i != start + stretch * step; i += step) {
      if (!planes.valid.empty() && planes.valid[i] == 0) return false;
      if (std::ranges::any_of(planes.channels, [&](const auto& c) { return c[i] != c[start]; }))
        return false;
    }
    corner = start;
    return true;
  };
  if (!constant(0, 1) && !constant(0, shape.width) && !constant(last, -1) &&
      !constant(last, -shape.width))
    return {};
  Grid<float> distance(shape, 0);
  for (const Grid<float>& channel : planes.channels) {
    std::transform(channel.begin(), channel.end(), distance.begin(), distance.begin(),
                   [surround = channel[corner]](float value, float most) {
                     return std::max(most, std::abs(value - surround));
                   });
  }
  clear_left_out(planes.valid.data(), distance.size(), distance.data(), sizeof(float));
  return distance;
}

Runs connected_parts_of(const Mask& mask, const Execution& execution) {
  Runs parts = runs_of(mask, true, execution);
  connect_runs(parts, Connectivity::corners, execution);
  return parts;
}

// An object fades into its background; a picture is cut off.
bool is_cut_off(const Grid<float>& distance, const Mask& picture, const Mask& inner) {
  constexpr float least_rim_share = 0.25F;
  Mask rim(picture.shape());
  std::ranges::transform(picture, inner, rim.begin(), std::not_equal_to());
  return quantile_of(sample_values(distance, rim), 0.5) >
         least_rim_share * quantile_of(sample_values(distance, inner), 0.5);
}

}  // namespace

std::optional<PaddedPicture> find_padded_picture(const Planes& planes, const Execution& execution) {
  constexpr double nearly_all = 0.98;
  constexpr std::int64_t rim = 2;
  // Just below the share of its ellipse that a rectangle fills, and of its ellipsoid a cuboid.
  constexpr double least_convex_area = 0.94;
  constexpr double least_convex_volume = 0.87;
  constexpr std::uint32_t least_objects_if_not_upright = 3;
  std::size_t corner = 0;
  const Grid<float> distance = distance_from_surround(planes, corner);
  if (distance.empty()) return std::nullopt;
  Mask picture = pixels_above(distance, 0);
  fill_holes(picture, INT64_MAX, execution);
  const Runs parts = connected_parts_of(picture, execution);
  if (parts.count != 1) return std::nullopt;

  const Shape& shape = parts.shape;
  const Moments moments = moments_of(parts)[1];
  const Box box = bounds_of(parts);
  const bool upright = std::cmp_less(box.pixels(), shape.pixels()) &&
                       moments.size > nearly_all * static_cast<double>(box.pixels());
  const bool spans = box.width + 2 * rim >= shape.width || box.height + 2 * rim >= shape.height;
  const bool volume = shape.depth > 1;
  const bool convex = moments.size > (volume ? least_convex_volume : least_convex_area) *
                                         moments.ellipse_size(volume);
  const bool padded = moments.size < nearly_all * static_cast<double>(shape.pixels());
  if (!upright && !(spans && convex && padded)) return std::nullopt;
  Mask inner = eroded(picture, {picture.depth() > 1 ? 1 : 0, rim, rim}, execution);
  if (!is_cut_off(distance, picture, inner)) return std::nullopt;

  PaddedPicture result{std::move(upright ? picture : inner), least_objects_if_not_upright};
  if (upright) result.least_objects = std::cmp_greater(2 * box.pixels(), shape.pixels()) ? 0 : 1;
  clear_left_out(planes.valid.data(), result.valid.size(), result.valid.data(), 1);
  return result;
}

std::optional<LoneDots> find_lone_dots(const Planes& planes, double count,
                                       const Execution& execution) {
  constexpr double least_lone_share = 0.9;
  std::size_t corner = 0;
  const Grid<float> distance = distance_from_surround(planes, corner);
  if (distance.empty()) return std::nullopt;
  const Mask dots = pixels_above(distance, 0);
  Runs parts = connected_parts_of(dots, execution);
  const std::vector<std::int64_t> sizes = label_sizes(parts);
  const auto lone = std::count(sizes.begin() + 1, sizes.end(), 1);
  const auto all = std::accumulate(sizes.begin() + 1, sizes.end(), std::int64_t{0});
  if (static_cast<double>(lone) <= least_lone_share * static_cast<double>(all)) return std::nullopt;
  // Single counts are the noise of a dark frame.
  if (quantile_of(sample_values(distance, dots), 0.5) == count) return std::nullopt;
  const Grid<float>& first = planes.channels[0];
  return LoneDots{std::move(parts), quantile_of(sample_values(first, dots), 0.5) > first[corner]};
}

}  // namespace isopleth
