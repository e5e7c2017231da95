#pragma once

#include <optional>

#include "isopleth/geometry.hpp"

namespace isopleth {

inline constexpr double millimeters_per_inch = 25.4;
inline constexpr double millimeters_per_centimeter = 10;
inline constexpr double millimeters_per_meter = 1000;

/// The spacing of `x` and `y` pixels per unit of `unit_millimeters` (0 for a mere aspect ratio).
/// The placeholders that programs write when they know no size give no spacing.
Geometry geometry_from_resolution(double x, double y, double unit_millimeters);

/// The length of the geometry's unit, if it is a known one.
std::optional<double> millimeters_per_unit(const Geometry& geometry);

}  // namespace isopleth
