#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "isopleth/geometry.hpp"

namespace isopleth {

inline constexpr double millimeters_per_inch = 25.4;
inline constexpr double millimeters_per_centimeter = 10;
inline constexpr double millimeters_per_meter = 1000;

/// The spacing of `x` and `y` pixels per unit of `unit_millimeters` (0 for a mere aspect ratio).
/// A resolution that a print could have gives at most the ratio.
Geometry geometry_from_resolution(double x, double y, double unit_millimeters);

/// For a volume whose file has no distance between slices: cubes are the neutral guess.
void guess_z_spacing(Geometry& geometry, bool is_volume);

/// False if an output must not state the z of the spacing.
inline bool has_slice_distance(const Geometry& geometry) {
  return !geometry.z_spacing_guessed && geometry.slice_positions.empty();
}

/// None if the unit is not a known one. No unit means seconds.
std::optional<double> in_seconds(double time, std::string_view unit);

/// Our name for a unit of length that a file spells in some way; empty if it is not a known one.
std::string length_unit(std::string_view spelling);

/// The length of the geometry's unit, if it is a known one.
std::optional<double> millimeters_per_unit(const Geometry& geometry);
/// A volume in the cube of that unit, if both are known.
std::optional<double> in_milliliters(std::optional<double> volume, const Geometry& geometry);

}  // namespace isopleth
