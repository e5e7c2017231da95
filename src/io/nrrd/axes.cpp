#include "io/nrrd/axes.hpp"

#include <fmt/core.h>

#include "io/resolution.hpp"
#include "io/text.hpp"
#include "isopleth/error.hpp"

namespace isopleth {
namespace {

struct NrrdAxis {
  std::int64_t length = 1;
  std::string kind;
  std::vector<double> direction;
  double spacing = NAN;
};

std::vector<NrrdAxis> list_nrrd_axes(const NrrdHeader& header) {
  const std::vector<std::string> sizes = header.words("sizes");
  if (sizes.empty() || leading_number(header.text("dimension")) != sizes.size()) {
    throw Error("the file is truncated or corrupt: its header lacks a size for each axis");
  }
  std::vector<std::string> kinds = header.words("kinds");
  std::vector<std::string> spacings = header.words("spacings");
  std::vector<std::vector<double>> directions = header.vectors("spacedirections");
  // Which axis a short list leaves out cannot be known.
  const auto one_for_each_axis = [&](auto& list, const char* name) {
    if (list.empty()) list.resize(sizes.size());
    if (list.size() == sizes.size()) return;
    throw Error(fmt::format("the file is truncated or corrupt: it has {} axes, but {} {}",
                            sizes.size(), list.size(), name));
  };
  one_for_each_axis(kinds, "kinds");
  one_for_each_axis(spacings, "spacings");
  one_for_each_axis(directions, "space directions");
  std::vector<NrrdAxis> axes(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    axes[i] = {nrrd_number<std::int64_t>(sizes[i], "sizes"),
               kinds[i] == "???" || kinds[i] == "none" ? "" : kinds[i], directions[i],
               spacings[i].empty() || spacings[i] == "none"
                   ? NAN
                   : nrrd_number<double>(spacings[i], "spacings")};
  }
  return axes;
}

Vector3 nrrd_point(std::vector<double> coordinates) {
  coordinates.resize(3);
  return {coordinates[0], coordinates[1], coordinates[2]};
}

void place_nrrd_axes(const NrrdHeader& header, const std::vector<NrrdAxis>& space,
                     Geometry& geometry) {
  if (space.size() < 2) return;
  const Vector3 x = nrrd_point(space[0].direction);
  const Vector3 y = nrrd_point(space[1].direction);
  const Vector3 normal =
      space[0].direction.size() == 2 ? Vector3{0, 0, 1} : normalized(cross(x, y));
  const auto origin = header.vectors("spaceorigin");
  const Affine affine =
      affine_from(x, y, space.size() > 2 ? nrrd_point(space[2].direction) : normal,
                  origin.empty() ? Vector3{} : nrrd_point(origin[0]));
  if (!is_placement(affine)) return;
  const std::string name = lower_case(std::string(header.text("space")));
  geometry.affine = scale_world(affine, nrrd_spaces[0].signs);
  for (const NrrdSpace& known : nrrd_spaces) {
    if (!name.starts_with(known.name) && !name.starts_with(known.initials)) continue;
    geometry.affine = scale_world(affine, known.signs);
    geometry.nrrd_space = known.name;
    geometry.unit = "mm";
  }
  geometry.spacing = {norm(affine_column(affine, 2)), norm(y), norm(x)};
}

Geometry nrrd_geometry(const NrrdHeader& header, const std::vector<NrrdAxis>& space) {
  Geometry geometry;
  place_nrrd_axes(header, space, geometry);
  for (std::size_t i = 0; i < space.size() && !geometry.affine; ++i) {
    if (!std::isnormal(space[i].spacing)) continue;
    if (!geometry.spacing) geometry.spacing = {1, 1, 1};
    (*geometry.spacing)[2 - i] = std::abs(space[i].spacing);
  }
  if (!geometry.spacing) return geometry;
  if (space.size() < 3 || space[2].length == 1) (*geometry.spacing)[0] = 1;
  const std::vector<std::string> units = header.words(geometry.affine ? "spaceunits" : "units");
  if (!units.empty()) geometry.unit = length_unit(units[0]);
  return geometry;
}

// ITK writes time as a fourth direction.
std::optional<double> nrrd_frame_interval(const NrrdHeader& header, const NrrdAxis& time) {
  const bool directed = time.direction.size() == 4;
  const double step = std::abs(directed ? time.direction[3] : time.spacing);
  const std::vector<std::string> units = header.words(directed ? "spaceunits" : "units");
  if (!std::isnormal(step) || units.empty()) return std::nullopt;
  return in_seconds(step, units.back());
}

}  // namespace

NrrdAxes read_nrrd_axes(const NrrdHeader& header) {
  const std::vector<NrrdAxis> axes = list_nrrd_axes(header);
  const auto is_measured = [](const NrrdAxis& axis) {
    return !axis.direction.empty() || !std::isnan(axis.spacing);
  };
  const auto measured = std::ranges::count_if(axes, is_measured);
  NrrdAxes found;
  VoxelArray& array = found.array;
  std::vector<NrrdAxis> space;
  std::optional<NrrdAxis> time;
  for (const NrrdAxis& axis : axes) {
    const bool spatial = axis.kind.empty() ? is_measured(axis) || measured < 3
                                           : axis.kind == "domain" || axis.kind == "space";
    const bool in_order = !time && (axis.kind != "time" || space.size() >= 2);
    if (spatial && space.size() < 3 && in_order) {
      space.push_back(axis);
    } else if ((spatial || axis.kind == "time") && in_order) {
      time = axis;
    } else if (!spatial && axis.kind != "time" && array.channels == 1) {
      array.channels = static_cast<int>(std::clamp<std::int64_t>(axis.length, 0, INT32_MAX));
      array.channel_place = time ? channels_last : static_cast<int>(space.size());
      found.has_alpha = axis.kind == "rgba-color" && axis.length == 4;
    } else if (axis.length != 1) {
      throw Error("its axes are not x, y, z and time in this order, with one for the channels");
    }
  }
  found.geometry = nrrd_geometry(header, space);
  if (time) found.geometry.frame_interval = nrrd_frame_interval(header, *time);
  space.resize(3);
  array.shape = {time ? time->length : 1, space[2].length, space[1].length, space[0].length};
  return found;
}

}  // namespace isopleth
