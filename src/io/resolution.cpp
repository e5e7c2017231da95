#include "io/resolution.hpp"

#include <cmath>
#include <string_view>
#include <utility>

namespace isopleth {

Geometry geometry_from_resolution(double x, double y, double unit_millimeters) {
  if (!std::isnormal(x) || !std::isnormal(y) || x < 0 || y < 0) return {};
  if (x == y) {
    if (unit_millimeters == 0 || x == 1) return {};
    const double dots_per_inch = x / unit_millimeters * millimeters_per_inch;
    constexpr double rounding = 0.1;
    for (const double placeholder : {72, 96}) {
      if (std::abs(dots_per_inch - placeholder) < rounding) return {};
    }
  }
  if (unit_millimeters == 0) return {{{1, x / y, 1}}, "", {}};
  return {{{1, unit_millimeters / y, unit_millimeters / x}}, "mm", {}};
}

void guess_z_spacing(Geometry& geometry, bool is_volume) {
  if (!is_volume || !geometry.spacing) return;
  (*geometry.spacing)[0] = (*geometry.spacing)[2];
  geometry.z_spacing_guessed = true;
}

std::optional<double> in_seconds(double time, std::string_view unit) {
  constexpr std::pair<std::string_view, double> units[] = {
      {"", 1}, {"s", 1}, {"sec", 1}, {"ms", 1e-3}, {"µs", 1e-6}, {"min", 60}, {"h", 3600}};
  for (const auto& [name, seconds] : units) {
    if (unit == name) return time * seconds;
  }
  return std::nullopt;
}

std::string length_unit(std::string_view spelling) {
  for (const char* micrometer : {"micron", "microns", "\\u00B5m", "\xb5m", "µm", "μm"}) {
    if (spelling == micrometer) return "um";
  }
  if (spelling == "in") return "inch";
  return millimeters_per_unit({.unit = std::string(spelling)}) ? std::string(spelling) : "";
}

std::optional<double> millimeters_per_unit(const Geometry& geometry) {
  constexpr std::pair<std::string_view, double> units[] = {{"nm", 1e-6},
                                                           {"um", 1e-3},
                                                           {"mm", 1},
                                                           {"cm", millimeters_per_centimeter},
                                                           {"inch", millimeters_per_inch},
                                                           {"m", millimeters_per_meter}};
  for (const auto& [name, length] : units) {
    if (geometry.unit == name) return length;
  }
  return std::nullopt;
}

}  // namespace isopleth
