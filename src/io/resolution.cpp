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
