#include "io/georeference.hpp"

#include <algorithm>

#include "image/affine.hpp"

namespace isopleth {
namespace {

// The numbers are those of the GeoTIFF standard and the EPSG registry.
enum class GeoKey {
  model = 1024,
  raster = 1025,
  geographic_system = 2048,
  projected_system = 3072,
  projection_method = 3075,
  linear_unit = 3076
};

constexpr int geo_model_projected = 1;
constexpr int geo_user_defined = 32767;

// 0 if the key is absent.
int geo_key(const Georeference& reference, GeoKey key) {
  const std::vector<std::uint16_t>& keys = reference.keys;
  for (std::size_t i = 4; i + 3 < keys.size(); i += 4) {
    if (keys[i] == static_cast<int>(key) && keys[i + 1] == 0) return keys[i + 3];
  }
  return 0;
}

// These inflate an area fourfold at 60 degrees of latitude.
bool is_mercator(const Georeference& reference) {
  constexpr int mercator_method = 7;
  constexpr std::array systems{3395, 3785, 3857};
  return geo_key(reference, GeoKey::projection_method) == mercator_method ||
         std::ranges::count(systems, geo_key(reference, GeoKey::projected_system)) > 0;
}

double meters_per_map_unit(const Georeference& reference) {
  constexpr std::pair<int, double> units[] = {{9001, 1}, {9002, 0.3048}, {9003, 1200.0 / 3937}};
  for (const auto& [code, meters] : units) {
    if (geo_key(reference, GeoKey::linear_unit) == code) return meters;
  }
  // GeoTIFF 1.1 leaves the unit to the EPSG code. These are UTM on ETRS89, NAD83 and WGS 84.
  constexpr std::pair<int, int> zones[] = {
      {25828, 25838}, {26901, 26923}, {32601, 32660}, {32701, 32760}};
  const int system = geo_key(reference, GeoKey::projected_system);
  for (const auto& [first, last] : zones) {
    if (geo_key(reference, GeoKey::linear_unit) == 0 && system >= first && system <= last) return 1;
  }
  return 0;
}

}  // namespace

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
  constexpr int pixel_is_point = 2;
  if (geo_key(reference, GeoKey::raster) != pixel_is_point) {
    for (auto& row : affine) row[3] += (row[0] + row[1]) / 2;
  }
  return affine;
}

std::optional<int> epsg_code(const Georeference& reference) {
  const bool projected = geo_key(reference, GeoKey::model) == geo_model_projected;
  const int code =
      geo_key(reference, projected ? GeoKey::projected_system : GeoKey::geographic_system);
  return code == 0 || code == geo_user_defined ? std::nullopt : std::optional(code);
}

std::vector<std::uint16_t> keys_of_epsg_code(std::uint16_t code, bool projected) {
  constexpr int geo_model_geographic = 2;
  std::vector<std::uint16_t> keys{1, 1, 0, 2};
  const auto add = [&](GeoKey key, std::uint16_t value) {
    keys.insert(keys.end(), {static_cast<std::uint16_t>(key), 0, 1, value});
  };
  add(GeoKey::model, projected ? geo_model_projected : geo_model_geographic);
  add(projected ? GeoKey::projected_system : GeoKey::geographic_system, code);
  return keys;
}

Geometry map_geometry(const Georeference& reference) {
  Geometry geometry{.georeference = reference};
  const std::optional<Affine> affine = map_affine(reference);
  const double meters = meters_per_map_unit(reference);
  if (affine && meters > 0 && geo_key(reference, GeoKey::model) == geo_model_projected &&
      !is_mercator(reference)) {
    // Rows are measured at a right angle, so that a sheared pixel keeps its area.
    const double width = norm(affine_column(*affine, 0));
    geometry.spacing = {1, std::abs(determinant(*affine)) / width * meters, width * meters};
    geometry.unit += 'm';
  }
  return geometry;
}

}  // namespace isopleth
