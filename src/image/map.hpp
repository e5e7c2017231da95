#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "isopleth/geometry.hpp"

// Where a map's pixels lie, and how large they are on the ground.

namespace isopleth {

/// The numbers are those of the GeoTIFF standard.
enum class GeoKey : std::uint16_t {
  model = 1024,
  raster = 1025,
  geographic_system = 2048,
  projected_system = 3072,
  projected_citation = 3073,
  projection_method = 3075,
  linear_unit = 3076
};
inline constexpr int geo_pixel_is_point = 2;

/// 0 if the key is absent.
int geo_key(const Georeference& reference, GeoKey key);

/// From a pixel's (x, y) to the map coordinates of its center; none for control points.
std::optional<Affine> map_affine(const Georeference& reference);

/// Of the pixel whose center is at this row and column.
GroundSizes::Node pixel_on_ground(const GroundSizes& ground, double y, double x);
/// The same as (z, y, x). Rows are measured at a right angle, so a sheared pixel keeps its area.
std::array<double, 3> spacing_on_ground(const GroundSizes& ground, double y, double x);

/// Calls `visit(begin, end, base, slope)` for stretches of a row in which the area of the pixel in
/// column x is base + slope * x.
template <class Visit>
void for_ground_stretches(const GroundSizes& ground, std::int64_t y, std::int64_t begin,
                          std::int64_t end, Visit visit) {
  const double step = 1 / ground.density[1];
  const int last = ground.side - 2;
  // From the cell before, in case of rounding.
  for (int cell = std::clamp(static_cast<int>(begin / step) - 1, 0, last); begin < end; ++cell) {
    const auto stop =
        cell == last ? end : std::min(end, static_cast<std::int64_t>((cell + 1) * step) + 1);
    if (stop <= begin) continue;
    const double left = pixel_on_ground(ground, y, cell * step).area;
    const double slope = (pixel_on_ground(ground, y, (cell + 1) * step).area - left) / step;
    visit(begin, stop, left - slope * cell * step, slope);
    begin = stop;
  }
}

}  // namespace isopleth
