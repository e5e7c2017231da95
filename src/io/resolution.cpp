#include "io/resolution.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "image/affine.hpp"
#include "io/text.hpp"
#include "isopleth/error.hpp"
#include "isopleth/io.hpp"

namespace isopleth {
namespace {

// In millimeters. These are the lengths of the OME schema that an image can have.
constexpr std::pair<std::string_view, double> length_units[] = {
    {"fm", 1e-12}, {"pm", 1e-9},  {"angstrom", 1e-7}, {"nm", 1e-6},      {"um", 1e-3},
    {"mm", 1},     {"cm", 10},    {"dm", 100},        {"m", 1e3},        {"dam", 1e4},
    {"hm", 1e5},   {"km", 1e6},   {"thou", 0.0254},   {"li", 25.4 / 12}, {"inch", 25.4},
    {"ft", 304.8}, {"yd", 914.4}, {"mi", 1609344}};

// Both letters mu, and both signs for the angstrom, in UTF-8, in Latin-1 and as ImageJ escapes
// them.
constexpr std::pair<std::string_view, std::string_view> length_spellings[] = {
    {"um",
     "micron microns Microns micrometer micrometers micrometre \u00b5m \u03bcm \xb5m \\u00B5m "
     "\\u03BCm"},
    {"angstrom", "Angstrom A \u00c5 \u212b \xc5 \\u00C5 \\u212B"},
    {"nm", "nanometer nanometers nanometre"},
    {"mm", "millimeter millimeters millimetre"},
    {"m", "meter meters metre"},
    {"inch", "in inches"}};

void check_spacing(const Spacing& spacing) {
  const auto is_size = [](double size) { return std::isnormal(size) && size > 0; };
  if (spacing.sizes.size() > 3) {
    throw OptionError(
        fmt::format("spacing has {} values; give one, or Y,X, or Z,Y,X", spacing.sizes.size()));
  }
  if (!std::ranges::all_of(spacing.sizes, is_size)) {
    throw OptionError(
        fmt::format("spacing is {}; give positive numbers", fmt::join(spacing.sizes, ", ")));
  }
}

}  // namespace

Spacing parse_spacing(std::string_view text) {
  const auto refuse = [&](std::string_view remedy) {
    return OptionError(fmt::format("spacing is '{}'; {}", text, remedy));
  };
  Spacing spacing;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    const std::string_view part = trimmed(text.substr(start, end - start));
    const std::size_t digits = part.find_last_of("0123456789.") + 1;
    const std::optional<double> size = exact_number(part.substr(0, digits));
    if (!size) throw refuse("give numbers and perhaps a unit, such as 0.65um or 2,0.5,0.5mm");
    spacing.sizes.push_back(*size);
    if (digits == part.size()) continue;
    const std::string unit = length_unit(trimmed(part.substr(digits)));
    if (unit.empty())
      throw refuse("its unit can be pm, angstrom, nm, um, mm, cm, m, km, inch or ft");
    if (!spacing.unit.empty() && unit != spacing.unit) throw refuse("give all sizes in one unit");
    spacing.unit = unit;
  }
  check_spacing(spacing);
  return spacing;
}

void set_spacing(Geometry& geometry, const Shape& shape, const Spacing& spacing) {
  const std::vector<double>& sizes = spacing.sizes;
  if (sizes.empty()) return;
  check_spacing(spacing);
  if (sizes.size() == 2 && shape.depth > 1)
    throw Error("it is a volume, but the spacing has two values; give Z,Y,X");
  const std::optional<double> old_unit = millimeters_per_unit(geometry);
  geometry.spacing = {shape.depth > 1 ? sizes[0] : 1, sizes[sizes.size() / 3], sizes.back()};
  geometry.unit = spacing.unit;
  geometry.z_spacing_guessed = false;
  geometry.slice_positions.clear();
  geometry.ground.reset();
  if (!geometry.affine) return;
  // Scanners' files that name no unit are in millimeters.
  const double scale = old_unit.value_or(1) / millimeters_per_unit(geometry).value_or(1);
  geometry.affine = scale_world(*geometry.affine, {scale, scale, scale});
}

Geometry geometry_from_resolution(double x, double y, double unit_millimeters) {
  if (!std::isnormal(x) || !std::isnormal(y) || x < 0 || y < 0) return {};
  // No printer is as fine as this, so only a microscope's software writes it.
  constexpr double finest_print = 10'000 / millimeters_per_inch;
  if (unit_millimeters > 0 && std::min(x, y) / unit_millimeters > finest_print)
    return {{{1, unit_millimeters / y, unit_millimeters / x}}, "mm"};
  return x == y ? Geometry{} : Geometry{{{1, x / y, 1}}};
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
  for (const auto& [name, others] : length_spellings) {
    if (std::ranges::count(split_at(others, " "), spelling) > 0) return std::string(name);
  }
  return millimeters_per_unit({.unit = std::string(spelling)}) ? std::string(spelling) : "";
}

std::optional<double> in_milliliters(std::optional<double> volume, const Geometry& geometry) {
  const std::optional<double> side = millimeters_per_unit(geometry);
  if (!volume || !side) return std::nullopt;
  return *volume * *side * *side * *side / 1000;
}

std::optional<double> millimeters_per_unit(const Geometry& geometry) {
  for (const auto& [name, length] : length_units) {
    if (geometry.unit == name) return length;
  }
  return std::nullopt;
}

}  // namespace isopleth
