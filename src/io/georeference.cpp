#include "io/georeference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "image/affine.hpp"
#include "io/input_file.hpp"
#include "io/text.hpp"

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

namespace fs = std::filesystem;

// Empty if there is no such file.
std::string sidecar_text(const fs::path& path) {
  constexpr std::uint64_t longest_sidecar = 1 << 24;
  std::error_code absent;
  return is_regular_file(path, absent) ? InputFile(path).head(longest_sidecar) : "";
}

std::optional<std::array<double, 6>> six_map_numbers(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  // Commas part the numbers, unless they are decimal ones.
  std::vector<std::string_view> words = split_at(text, ", \t\r\n");
  if (words.size() != 6) words = split_at(text, " \t\r\n");
  std::array<double, 6> numbers{};
  if (words.size() != numbers.size()) return std::nullopt;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::optional<double> number = gdal_number(words[i]);
    if (!number || !std::isfinite(*number)) return std::nullopt;
    numbers[i] = *number;
  }
  return numbers;
}

// GeoTIFF's matrix, which starts at the corner of the first pixel. Empty if no file has one.
std::vector<double> sidecar_transformation(const fs::path& path, const pugi::xml_node& aux,
                                           std::vector<std::string>& notices) {
  const auto matrix = [](double a, double b, double x, double d, double e, double y) {
    return std::vector<double>{a, b, 0, x, d, e, 0, y, 0, 0, 0, 0, 0, 0, 0, 1};
  };
  if (const auto numbers = six_map_numbers(aux.child_value("GeoTransform"))) {
    const auto [x, a, b, y, d, e] = *numbers;
    return matrix(a, b, x, d, e, y);
  }
  // Of .tif: .tfw, .tifw or .wld.
  const std::string own = path.extension().string();
  if (own.size() < 2) return {};
  const char w = lower_case(own) == own ? 'w' : 'W';
  for (const std::string& extension :
       {std::string{'.', own[1], own.back(), w}, own + w, std::string(".wld")}) {
    const fs::path world = fs::path(path).replace_extension(extension);
    const std::string text = sidecar_text(world);
    if (const auto numbers = six_map_numbers(text)) {
      // A world file gives the center of the first pixel.
      const auto [a, d, b, e, x, y] = *numbers;
      return matrix(a, b, x - (a + b) / 2, d, e, y - (d + e) / 2);
    }
    if (!text.empty()) {
      notices.push_back(
          fmt::format("{} does not hold six numbers, and was not used", world.filename().string()));
    }
  }
  return {};
}

// The code of a whole system is the last thing in its well-known text.
std::vector<std::uint16_t> keys_of_well_known_text(std::string_view text) {
  constexpr std::string_view authority = R"(AUTHORITY["EPSG",")";
  const bool projected = text.starts_with("PROJCS");
  const std::size_t at = text.rfind(authority);
  if (at == std::string_view::npos || !(projected || text.starts_with("GEOGCS"))) return {};
  text.remove_prefix(at + authority.size());
  const std::optional<std::uint16_t> code = leading_number<std::uint16_t>(text);
  if (!code || text.substr(std::min(text.find('"'), text.size())) != "\"]]") return {};
  return keys_of_epsg_code(*code, projected);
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

std::optional<double> gdal_number(std::string_view text) {
  // Windows used to print NaN and infinity as 1.#QNAN, -1.#IND and 1.#INF.
  if (text.find(".#") != std::string_view::npos) return NAN;
  const std::vector<std::string_view> words = split_at(text, " \t\r\n");
  std::string number(words.size() == 1 ? words[0] : "");
  std::ranges::replace(number, ',', '.');
  return exact_number(number);
}

bool read_map_sidecars(const fs::path& path, Geometry& geometry, std::vector<Band>& bands,
                       std::vector<std::string>& notices) {
  const std::string text = sidecar_text(path.string() + ".aux.xml");
  pugi::xml_document document;
  if (!text.empty() && !document.load_buffer(text.data(), text.size())) {
    document.reset();
    notices.push_back(
        fmt::format("{}.aux.xml is not valid XML, and was not used", path.filename().string()));
  }
  const pugi::xml_node aux = document.child("PAMDataset");
  for (const pugi::xml_node node : aux.children("PAMRasterBand")) {
    const std::size_t index = node.attribute("band").as_uint(1) - 1;
    if (index >= bands.size()) continue;
    auto& [nodata, rescale, name] = bands[index];
    if (const auto value = gdal_number(node.child_value("NoDataValue"))) nodata = value;
    rescale = {gdal_number(node.child_value("Scale")).value_or(rescale.slope),
               gdal_number(node.child_value("Offset")).value_or(rescale.intercept)};
    if (!node.child("Description").empty()) name = node.child_value("Description");
  }
  if (std::error_code absent; fs::exists(path.string() + ".msk", absent)) {
    notices.push_back(
        fmt::format("{}.msk applies only if it is given as the mask", path.filename().string()));
  }

  Georeference reference = geometry.georeference.value_or(Georeference{});
  if (!reference.tie_points.empty() || !reference.transformation.empty()) return false;
  reference.transformation = sidecar_transformation(path, aux, notices);
  if (reference.transformation.empty()) return false;
  reference.pixel_scale.clear();
  if (reference.keys.empty()) reference.keys = keys_of_well_known_text(aux.child_value("SRS"));
  if (reference.keys.empty()) {
    notices.emplace_back(
        "its outputs get its map coordinates, but no coordinate system: it gives no EPSG code");
  }
  geometry = map_geometry(reference);
  return true;
}

}  // namespace isopleth
