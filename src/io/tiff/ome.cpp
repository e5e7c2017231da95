#include "io/tiff/ome.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "io/axes.hpp"
#include "io/codecs.hpp"
#include "io/resolution.hpp"
#include "io/text.hpp"
#include "io/tiff/descriptions.hpp"

namespace isopleth {
namespace {

/// Along time, z and the channels.
using OmePlace = std::array<std::int64_t, 3>;

// Some writers put a namespace prefix before each name.
std::vector<pugi::xml_node> ome_children(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent.children()) {
    const std::string_view full = child.name();
    if (full.substr(full.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

pugi::xml_node ome_child(pugi::xml_node parent, std::string_view name) {
  const std::vector<pugi::xml_node> found = ome_children(parent, name);
  return found.empty() ? pugi::xml_node() : found[0];
}

std::int64_t ome_count(pugi::xml_node node, const char* name, int least) {
  return std::max(node.attribute(name).as_int(), least);
}

// The value, or 0 if there is none, and its unit.
std::pair<double, std::string> ome_quantity(pugi::xml_node pixels, const std::string& name) {
  const double value = leading_number(pixels.attribute(name.c_str()).value()).value_or(0);
  return {std::isnormal(value) ? std::abs(value) : 0,
          pixels.attribute((name + "Unit").c_str()).value()};
}

Geometry ome_geometry(pugi::xml_node pixels) {
  Geometry geometry;
  const auto [interval, time_unit] = ome_quantity(pixels, "TimeIncrement");
  if (interval > 0) geometry.frame_interval = in_seconds(interval, time_unit);
  // In the unit of x, which comes first.
  const auto length = [&](const char* name) {
    const auto [value, symbol] = ome_quantity(pixels, name);
    if (value == 0) return 0.0;
    const std::string unit = symbol.empty() ? "um" : length_unit(symbol);
    if (geometry.unit.empty()) geometry.unit = unit;
    return value * (millimeters_per_unit({.unit = unit}).value_or(0) /
                    millimeters_per_unit(geometry).value_or(1));
  };
  const double x = length("PhysicalSizeX");
  const double y = length("PhysicalSizeY");
  const double z = length("PhysicalSizeZ");
  if (x == 0 || y == 0) return {.frame_interval = geometry.frame_interval};
  geometry.spacing = {z, y, x};
  if (z == 0) guess_z_spacing(geometry, true);
  return geometry;
}

struct OmeFile {
  std::string_view uuid;
  std::string_view name;
  std::int64_t pages;

  bool holds(pugi::xml_node block) const {
    const pugi::xml_node owner = ome_child(block, "UUID");
    if (owner.empty()) return true;
    return uuid.empty() ? name == owner.attribute("FileName").value() : uuid == owner.child_value();
  }
};

OmePlace ome_lengths(pugi::xml_node pixels) {
  const std::int64_t samples = ome_count(ome_child(pixels, "Channel"), "SamplesPerPixel", 1);
  return {ome_count(pixels, "SizeT", 1), ome_count(pixels, "SizeZ", 1),
          std::max<std::int64_t>(ome_count(pixels, "SizeC", 1) / samples, 1)};
}

// The directory of each plane that is in this file. Each takes one from `allowed`.
std::map<OmePlace, std::int64_t> ome_planes(pugi::xml_node pixels, const OmeFile& file,
                                            std::int64_t& allowed) {
  const OmePlace lengths = ome_lengths(pixels);
  const std::string_view order = pixels.attribute("DimensionOrder").as_string("XYZCT");
  // False after the last plane.
  const auto advance = [&](OmePlace& place) {
    for (const char letter : order.substr(0, 5)) {
      const std::size_t axis = std::string_view("TZC").find(letter);
      if (axis == std::string_view::npos) continue;
      if (++place[axis] < lengths[axis]) return true;
      place[axis] = 0;
    }
    return false;
  };
  std::vector<pugi::xml_node> blocks = ome_children(pixels, "TiffData");
  if (blocks.empty()) blocks.emplace_back();
  std::map<OmePlace, std::int64_t> planes;
  for (const pugi::xml_node block : blocks) {
    if (!file.holds(block)) continue;
    OmePlace place{ome_count(block, "FirstT", 0), ome_count(block, "FirstZ", 0),
                   ome_count(block, "FirstC", 0)};
    const std::int64_t first = ome_count(block, "IFD", 0);
    const std::int64_t count =
        block.attribute("PlaneCount").as_int(block.attribute("IFD").empty() ? INT32_MAX : 1);
    for (std::int64_t page = first; page < std::min(first + count, file.pages); ++page) {
      if (--allowed < 0) return planes;
      planes[place] = page;
      if (!advance(place) || std::ssize(planes) > file.pages) break;
    }
  }
  return planes;
}

OmeImage ome_image(pugi::xml_node pixels, const std::map<OmePlace, std::int64_t>& planes) {
  std::array<std::set<std::int64_t>, 3> present;
  OmeImage image;
  for (const auto& [place, directory] : planes) {
    for (int axis = 0; axis < 3; ++axis) present[axis].insert(place[axis]);
    image.directories.push_back(directory);
  }
  const OmePlace found{std::ssize(present[0]), std::ssize(present[1]), std::ssize(present[2])};
  image.shape = {found[0], found[1], ome_count(pixels, "SizeY", 0), ome_count(pixels, "SizeX", 0)};
  image.channels = found[2];
  image.geometry = ome_geometry(pixels);
  image.order = lower_case(pixels.attribute("DimensionOrder").value());
  std::ranges::reverse(image.order);
  if (!std::ranges::is_permutation(image.order, axis_letters)) image.order = "tczyx";
  const std::vector<pugi::xml_node> channels = ome_children(pixels, "Channel");
  for (const std::int64_t c : present[2]) {
    if (c < std::ssize(channels))
      image.channel_names.emplace_back(channels[c].attribute("Name").value());
  }
  const bool has_gap = *present[1].rbegin() - *present[1].begin() >= found[1];
  if (has_gap || static_cast<double>(found[0]) * found[1] * found[2] != planes.size()) {
    image.directories.clear();
    image.problem = "some planes of its OME image are missing or in other files";
  } else if (const OmePlace all = ome_lengths(pixels); found != all) {
    image.notices.push_back(
        fmt::format("the file holds a part of its OME image: {} of {} time points, {} of {} slices "
                    "and {} of {} "
                    "channels",
                    found[0], all[0], found[1], all[1], found[2], all[2]));
  }
  return image;
}

std::string ome_size_attributes(const Shape& shape, const Geometry& geometry) {
  std::string text;
  if (geometry.frame_interval)
    text = fmt::format(R"( TimeIncrement="{}")", *geometry.frame_interval);
  const std::optional<double> millimeters = millimeters_per_unit(geometry);
  if (!geometry.spacing || !millimeters) return text;
  const bool has_z = shape.depth > 1 && has_slice_distance(geometry);
  for (int axis = has_z ? 0 : 1; axis < 3; ++axis) {
    text += fmt::format(R"( PhysicalSize{}="{}")", "ZYX"[axis], (*geometry.spacing)[axis]);
    // Micrometers are the default, and their symbol is not ASCII, as a TIFF text should be.
    if (geometry.unit == "um") continue;
    text += fmt::format(R"( PhysicalSize{}Unit="{}")", "ZYX"[axis],
                        geometry.unit == "inch"       ? "in"
                        : geometry.unit == "angstrom" ? "&#197;"
                                                      : geometry.unit);
  }
  return text;
}

}  // namespace

std::optional<OmeImage> read_ome(std::string_view description, std::string_view file_name,
                                 const std::vector<Shape>& pages) {
  if (description.find("openmicroscopy.org") == std::string_view::npos ||
      is_by_imagej(description)) {
    return std::nullopt;
  }
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(
      description.data(), description.size(), pugi::parse_default, pugi::encoding_utf8);
  const pugi::xml_node root = ome_child(document, "OME");
  if (root.empty()) return std::nullopt;
  if (parsed.status != pugi::status_ok) return OmeImage{.problem = "its OME-XML is corrupt"};
  if (!ome_child(root, "BinaryOnly").empty()) {
    return OmeImage{.problem = "its OME axes are described in another file"};
  }
  const OmeFile file{root.attribute("UUID").value(), file_name, std::ssize(pages)};
  std::optional<OmeImage> largest;
  int images = 0;
  bool elsewhere = true;
  // Planes that name the same pages over and over would take quadratic time.
  std::int64_t allowed = 4 * file.pages + std::ssize(description);
  for (const pugi::xml_node node : ome_children(root, "Image")) {
    const pugi::xml_node pixels = ome_child(node, "Pixels");
    const std::map<OmePlace, std::int64_t> planes = ome_planes(pixels, file, allowed);
    if (allowed < 0) return OmeImage{.problem = "its OME-XML is corrupt"};
    if (planes.empty()) continue;
    elsewhere = false;
    OmeImage image = ome_image(pixels, planes);
    const Shape plane{.height = image.shape.height, .width = image.shape.width};
    if (!std::ranges::all_of(planes, [&](const auto& p) { return pages[p.second] == plane; })) {
      continue;
    }
    ++images;
    const auto area = [](const Shape& shape) { return shape.height * shape.width; };
    if (!largest || area(plane) > area(largest->shape)) largest = std::move(image);
  }
  if (elsewhere) return OmeImage{.problem = "its OME-XML describes other files only"};
  if (largest && images > 1) {
    largest->notices.push_back(
        fmt::format("it has {} OME images; only the first of the largest size was read", images));
  }
  return largest;
}

std::string ome_obstacle(const Shape& shape, PixelType type, int channels) {
  if (type == PixelType::int64 || type == PixelType::uint64) return "64-bit integers";
  return tiff_obstacle(shape, type, channels);
}

std::string ome_description(const Shape& shape, PixelType type, int channels, int samples,
                            const Geometry& geometry) {
  std::string list;
  for (int c = 0; c < channels / samples; ++c)
    list += fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="{}"/>)", c, samples);
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>)"
      R"(<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" Creator="isopleth">)"
      R"(<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{0}" )"
      R"(Interleaved="{1}" SizeX="{2}" SizeY="{3}" SizeZ="{4}" SizeT="{5}" SizeC="{6}"{7}>)"
      R"({8}<TiffData IFD="0" PlaneCount="{9}"/>)"
      R"(</Pixels></Image></OME>)",
      c_type_name(type), samples > 1, shape.width, shape.height, shape.depth, shape.frames,
      channels, ome_size_attributes(shape, geometry), list,
      shape.frames * shape.depth * channels / samples);
}

}  // namespace isopleth
