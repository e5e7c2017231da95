#include "io/georeference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "image/affine.hpp"
#include "io/gdal/projection.hpp"
#include "io/input_file.hpp"
#include "io/text.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

constexpr int geo_model_projected = 1;
constexpr int geo_user_defined = 32767;

// Mercator and equirectangular maps, which inflate an area two- to fourfold at 60 degrees of
// latitude. These are all that the EPSG registry has.
bool is_cylindrical(const Georeference& reference) {
  constexpr std::array methods{7, 17};
  constexpr std::array systems{2934, 3000, 3001, 3002,  3349,  3388,  3395, 3752,
                               3785, 3786, 3832, 3857,  3994,  4087,  4088, 5329,
                               5330, 5331, 5641, 21100, 25700, 32662, 32663};
  return std::ranges::count(methods, geo_key(reference, GeoKey::projection_method)) > 0 ||
         std::ranges::count(systems, geo_key(reference, GeoKey::projected_system)) > 0;
}

// On ETRS89, NAD83 or WGS 84.
bool is_utm(const Georeference& reference) {
  constexpr std::pair<int, int> zones[] = {
      {25828, 25838}, {26901, 26923}, {32601, 32660}, {32701, 32760}};
  const int system = geo_key(reference, GeoKey::projected_system);
  return std::ranges::any_of(
      zones, [&](const auto& zone) { return system >= zone.first && system <= zone.second; });
}

// So far from the zone's meridian, areas are still true to 1%.
bool lies_in_utm_zone(const Affine& affine, const Shape& shape) {
  constexpr double meridian = 500e3;
  constexpr double reach = 600e3;
  const double center = world_point(affine, shape.width / 2.0, shape.height / 2.0, 0)[0];
  const double extent =
      std::abs(affine[0][0]) * shape.width + std::abs(affine[0][1]) * shape.height;
  return std::abs(center - meridian) + extent / 2 <= reach;
}

// 0 if the keys do not say.
double meters_per_map_unit(const Georeference& reference) {
  constexpr std::pair<int, double> units[] = {{9001, 1}, {9002, 0.3048}, {9003, 1200.0 / 3937}};
  for (const auto& [code, meters] : units) {
    if (geo_key(reference, GeoKey::linear_unit) == code) return meters;
  }
  // GeoTIFF 1.1 leaves the unit to the EPSG code.
  return geo_key(reference, GeoKey::linear_unit) == 0 && is_utm(reference) ? 1 : 0;
}

void set_map_spacing(Geometry& geometry, const Affine& affine, double meters) {
  if (meters == 0) return;
  // Rows are measured at a right angle, so that a sheared pixel keeps its area.
  const double width = norm(affine_column(affine, 0));
  geometry.spacing = {1, std::abs(determinant(affine)) / width * meters, width * meters};
}

void set_ground_spacing(Geometry& geometry, const Shape& shape, const Affine& affine,
                        MapSurvey survey) {
  // A national grid or an equal-area map keeps the pixel size that its users know.
  constexpr double true_to_scale = 2e-3;
  constexpr double even = 1e-4;
  if (survey.ground.nodes.empty()) return;
  const auto [least, most] = std::ranges::minmax(survey.ground.nodes, {}, &GroundSizes::Node::area);
  const double on_map = std::abs(determinant(affine)) * survey.meters * survey.meters;
  if (std::max(most.area - on_map, on_map - least.area) < true_to_scale * on_map)
    return set_map_spacing(geometry, affine, survey.meters);
  const auto spacing =
      spacing_on_ground(survey.ground, (shape.height - 1) / 2.0, (shape.width - 1) / 2.0);
  if (!std::isnormal(spacing[1] * spacing[2])) return;
  geometry.spacing = spacing;
  if (most.area - least.area > even * most.area) geometry.ground = std::move(survey.ground);
}

void add_geo_key(Georeference& reference, GeoKey key, std::size_t value, std::uint16_t tag = 0,
                 std::size_t count = 1) {
  if (reference.keys.empty()) reference.keys = {1, 1, 0, 0};
  for (const std::size_t number : {static_cast<std::size_t>(key), std::size_t{tag}, count, value})
    reference.keys.push_back(static_cast<std::uint16_t>(number));
  ++reference.keys[3];
}

// GDAL's transforms and control points count from the corner of the first pixel.
void forget_place(Georeference& reference) {
  reference.pixel_scale.clear();
  reference.tie_points.clear();
  reference.transformation.clear();
  for (std::size_t i = 4; i + 3 < reference.keys.size(); i += 4) {
    if (reference.keys[i] == static_cast<int>(GeoKey::raster)) reference.keys[i + 3] = 1;
  }
}

// The code of a whole system is the last thing in its well-known text.
NamedSystem name_system(std::string_view text) {
  constexpr std::string_view authority = R"(AUTHORITY["EPSG",")";
  const bool projected = text.starts_with("PROJCS");
  if (const std::size_t at = text.rfind(authority);
      at != std::string_view::npos && (projected || text.starts_with("GEOGCS"))) {
    const std::string_view rest = text.substr(at + authority.size());
    if (rest.substr(std::min(rest.find('"'), rest.size())) == "\"]]")
      return {std::string(text), leading_number<int>(rest).value_or(0), projected};
  }
  const bool is_well_known_text = text.ends_with(']');
  if (is_well_known_text && gdal_library().find() == nullptr) return {std::string(text)};
  return identify_system(std::string(text));
}

namespace fs = std::filesystem;

// Empty if there is no such file.
std::string sidecar_text(const fs::path& path) {
  constexpr std::uint64_t longest_sidecar = 1 << 24;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::error_code absent;
  std::string text = is_regular_file(path, absent) ? InputFile(path).head(longest_sidecar) : "";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

std::optional<std::array<double, 6>> six_map_numbers(std::string_view text) {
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

std::optional<std::array<double, 6>> world_file_transform(const fs::path& path,
                                                          std::vector<std::string>& notices) {
  // Of .tif: .tfw, .tifw or .wld.
  const std::string own = path.extension().string();
  if (own.size() < 2) return {};
  const char w = lower_case(own) == own ? 'w' : 'W';
  for (const std::string& extension :
       {std::string{'.', own[1], own.back(), w}, own + w, std::string(".wld")}) {
    const fs::path world = fs::path(path).replace_extension(extension);
    if (const auto numbers = six_map_numbers(sidecar_text(world))) {
      // A world file gives the center of the first pixel.
      const auto [a, d, b, e, x, y] = *numbers;
      return std::array{x - (a + b) / 2, a, b, y - (d + e) / 2, d, e};
    }
    if (std::error_code absent; is_regular_file(world, absent)) {
      notices.push_back(
          fmt::format("{} does not hold six numbers, and was not used", world.filename().string()));
    }
  }
  return {};
}

std::vector<double> control_points_in(const pugi::xml_node& list) {
  std::vector<double> points;
  for (const pugi::xml_node point : list.children("GCP")) {
    for (const char* name : {"Pixel", "Line", "", "X", "Y", "Z"})
      points.push_back(gdal_number(point.attribute(name).value()).value_or(0));
  }
  return points;
}

// As for GDAL, an .aux.xml comes before the image's own tags, and those before a world file.
void read_sidecar_place(const fs::path& path, const pugi::xml_node& aux, Georeference& reference,
                        std::vector<std::string>& notices) {
  std::string system = aux.child_value("SRS");
  std::optional<std::array<double, 6>> transform = six_map_numbers(aux.child_value("GeoTransform"));
  const std::vector<double> points = control_points_in(aux.child("GCPList"));
  const bool placed = !reference.tie_points.empty() || !reference.transformation.empty();
  if (!transform && !placed && points.empty()) transform = world_file_transform(path, notices);
  if (transform) {
    set_transform(reference, *transform);
  } else if (!points.empty() && !map_affine(reference)) {
    forget_place(reference);
    reference.tie_points = points;
    system = aux.child("GCPList").attribute("Projection").as_string(system.c_str());
  } else if (!placed) {
    return;
  }
  if (system.empty() && reference.keys.empty())
    system = sidecar_text(fs::path(path).replace_extension(".prj"));
  set_coordinate_system(reference, system, notices);
  if (!placed && reference.keys.empty())
    notices.emplace_back("its outputs get its map coordinates, but it names no coordinate system");
}

}  // namespace

std::optional<int> epsg_code(const Georeference& reference) {
  const bool projected = geo_key(reference, GeoKey::model) == geo_model_projected;
  const int code =
      geo_key(reference, projected ? GeoKey::projected_system : GeoKey::geographic_system);
  return code == 0 || code == geo_user_defined ? std::nullopt : std::optional(code);
}

void set_transform(Georeference& reference, const std::array<double, 6>& transform) {
  const auto [x, a, b, y, d, e] = transform;
  forget_place(reference);
  reference.transformation = {a, b, 0, x, d, e, 0, y, 0, 0, 0, 0, 0, 0, 0, 1};
}

void set_coordinate_system(Georeference& reference, std::string_view text,
                           std::vector<std::string>& notices) {
  // This is how ESRI and GDAL store a system that has no code. GDAL reads no more than so much.
  constexpr std::string_view citation = "ESRI PE String = ";
  constexpr std::size_t longest_citation = 2399;
  constexpr std::uint16_t text_tag = 34737;
  constexpr int geo_model_geographic = 2;
  const std::vector<std::string_view> lines = split_at(text, "\r\n");
  std::string line;
  for (const std::string_view part : lines) line += trimmed(part);
  if (line.empty()) return;
  const NamedSystem system = name_system(line);
  const bool has_code = system.code > 0 && system.code < geo_user_defined;
  if (has_code && system.code == epsg_code(reference)) return;
  if (!has_code &&
      (system.text.empty() || citation.size() + system.text.size() >= longest_citation)) {
    notices.emplace_back("the coordinate system that it names cannot be used");
    return;
  }
  const bool points = geo_key(reference, GeoKey::raster) == geo_pixel_is_point;
  reference.keys.clear();
  reference.key_numbers.clear();
  reference.key_text = has_code ? "" : fmt::format("{}{}|", citation, system.text);
  add_geo_key(reference, GeoKey::model,
              !has_code          ? geo_user_defined
              : system.projected ? geo_model_projected
                                 : geo_model_geographic);
  if (points) add_geo_key(reference, GeoKey::raster, geo_pixel_is_point);
  if (has_code) {
    add_geo_key(reference, system.projected ? GeoKey::projected_system : GeoKey::geographic_system,
                system.code);
  } else {
    add_geo_key(reference, GeoKey::projected_citation, 0, text_tag, reference.key_text.size());
  }
}

Geometry map_geometry(const Georeference& reference, const Shape& shape,
                      std::vector<std::string>& notices) {
  Geometry geometry{.georeference = reference};
  const std::optional<Affine> affine = map_affine(reference);
  if (!affine || geo_key(reference, GeoKey::model) == 0) return geometry;
  if (geo_key(reference, GeoKey::model) == geo_model_projected && !is_cylindrical(reference))
    set_map_spacing(geometry, *affine, meters_per_map_unit(reference));
  if (!is_utm(reference) || !lies_in_utm_zone(*affine, shape)) {
    try {
      set_ground_spacing(geometry, shape, *affine, survey_map(reference, shape));
    } catch (const Error& error) {
      notices.push_back(fmt::format("its sizes are {}: {}",
                                    geometry.spacing ? "those on the map" : "in pixels",
                                    error.what()));
    }
  }
  if (geometry.spacing) geometry.unit += 'm';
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

bool read_map_sidecars(const fs::path& path, const Shape& shape, Geometry& geometry,
                       std::vector<Band>& bands, std::vector<std::string>& notices) {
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

  Georeference reference = geometry.georeference.value_or(Georeference{});
  read_sidecar_place(path, aux, reference, notices);
  if (reference == Georeference{}) return false;
  const std::optional<double> interval = geometry.frame_interval;
  geometry = map_geometry(reference, shape, notices);
  geometry.frame_interval = interval;
  return true;
}

}  // namespace isopleth
