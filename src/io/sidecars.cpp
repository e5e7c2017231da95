#include "io/sidecars.hpp"

#include <fmt/core.h>

#include <pugixml.hpp>

#include "io/georeference.hpp"
#include "io/input_file.hpp"
#include "io/text.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// Empty if there is no such file.
std::string sidecar_text(const fs::path& path) {
  constexpr std::uint64_t longest_sidecar = 1 << 24;
  std::error_code absent;
  return is_regular_file(path, absent) ? InputFile(path).head(longest_sidecar) : "";
}

std::optional<std::array<double, 6>> six_map_numbers(std::string_view text) {
  const std::vector<std::string_view> words = split_at(text, ", \t\r\n");
  std::array<double, 6> numbers{};
  if (words.size() != numbers.size()) return std::nullopt;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::optional<double> number = leading_number(words[i]);
    if (!number) return std::nullopt;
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

bool read_map_sidecars(const fs::path& path, Geometry& geometry, std::optional<double>& nodata,
                       std::vector<std::string>& notices) {
  pugi::xml_document document;
  document.load_string(sidecar_text(path.string() + ".aux.xml").c_str());
  const pugi::xml_node aux = document.child("PAMDataset");
  if (!nodata) nodata = leading_number(aux.child("PAMRasterBand").child_value("NoDataValue"));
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
