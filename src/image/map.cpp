#include "image/map.hpp"

#include "image/affine.hpp"

namespace isopleth {

int geo_key(const Georeference& reference, GeoKey key) {
  const std::vector<std::uint16_t>& keys = reference.keys;
  for (std::size_t i = 4; i + 3 < keys.size(); i += 4) {
    if (keys[i] == static_cast<int>(key) && keys[i + 1] == 0) return keys[i + 3];
  }
  return 0;
}

std::optional<Affine> map_affine(const Georeference& reference) {
  Affine affine{};
  if (const auto& m = reference.transformation; m.size() == 16) {
    affine = affine_from({m[0], m[4]}, {m[1], m[5]}, {0, 0, 1}, {m[3], m[7]});
  } else if (reference.pixel_scale.size() >= 2 && reference.tie_points.size() >= 6) {
    const Vector3 x{reference.pixel_scale[0], 0};
    const Vector3 y{0, -reference.pixel_scale[1]};
    const auto& tie = reference.tie_points;
    affine = affine_from(x, y, {0, 0, 1}, Vector3{tie[3], tie[4]} - tie[0] * x - tie[1] * y);
  }
  if (!is_placement(affine)) return std::nullopt;
  if (geo_key(reference, GeoKey::raster) != geo_pixel_is_point) {
    for (auto& row : affine) row[3] += (row[0] + row[1]) / 2;
  }
  return affine;
}

GroundSizes::Node pixel_on_ground(const GroundSizes& ground, double y, double x) {
  y *= ground.density[0];
  x *= ground.density[1];
  const int row = std::clamp(static_cast<int>(y), 0, ground.side - 2);
  const int column = std::clamp(static_cast<int>(x), 0, ground.side - 2);
  const auto between = [](const GroundSizes::Node& a, const GroundSizes::Node& b, double share) {
    return GroundSizes::Node{a.area + share * (b.area - a.area),
                             a.width + share * (b.width - a.width)};
  };
  const GroundSizes::Node* above = &ground.nodes[row * ground.side + column];
  const GroundSizes::Node* below = above + ground.side;
  return between(between(above[0], above[1], x - column), between(below[0], below[1], x - column),
                 y - row);
}

std::array<double, 3> spacing_on_ground(const GroundSizes& ground, double y, double x) {
  const auto [area, width] = pixel_on_ground(ground, y, x);
  return {1, area / width, width};
}

}  // namespace isopleth
