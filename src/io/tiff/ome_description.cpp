#include <fmt/core.h>

#include "io/codecs.hpp"
#include "io/resolution.hpp"
#include "io/tiff/ome.hpp"

namespace isopleth {
namespace {

std::string ome_size_attributes(const Shape& shape, const Geometry& geometry) {
  std::string text;
  if (geometry.frame_interval)
    text = fmt::format(R"( TimeIncrement="{}")", *geometry.frame_interval);
  const std::optional<double> millimeters = millimeters_per_unit(geometry);
  if (!geometry.spacing || !millimeters) return text;
  const bool has_z =
      shape.depth > 1 && !geometry.z_spacing_guessed && geometry.slice_positions.empty();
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

std::string ome_obstacle(const Shape& shape, PixelType type, int channels) {
  if (type == PixelType::int64 || type == PixelType::uint64) return "64-bit integers";
  return tiff_obstacle(shape, type, channels);
}

std::string ome_description(const Shape& shape, PixelType type, int channels,
                            const Geometry& geometry) {
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>)"
      R"(<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" Creator="isopleth">)"
      R"(<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{0}" )"
      R"(Interleaved="{1}" SizeX="{2}" SizeY="{3}" SizeZ="{4}" SizeT="{5}" SizeC="{6}"{7}>)"
      R"(<Channel ID="Channel:0:0" SamplesPerPixel="{6}"/><TiffData IFD="0" PlaneCount="{8}"/>)"
      R"(</Pixels></Image></OME>)",
      c_type_name(type), channels > 1, shape.width, shape.height, shape.depth, shape.frames,
      channels, ome_size_attributes(shape, geometry), shape.frames * shape.depth);
}

}  // namespace isopleth
