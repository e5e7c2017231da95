#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/tiff/handle.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// How the pages of one size make an image, and the distance in pages of one step along each axis.
struct TiffAxes {
  std::int64_t frames = 1;
  std::int64_t depth = 1;
  std::int64_t channels = 1;
  std::int64_t frame_step = 0;
  std::int64_t z_step = 1;
  std::int64_t channel_step = 0;
  /// That of the axes in the file, for `map_axes`.
  std::string order = "tzcyx";
  bool declares_channels = true;
};

// Each of these works on the handle's current directory.

std::string read_tiff_description(const TiffHandle& tiff);
Geometry read_tiff_geometry(const TiffHandle& tiff, bool is_volume);
std::optional<double> read_tiff_nodata(const TiffHandle& tiff);

/// `ome` is the OME-XML, or empty for ImageJ's description where one is needed.
void write_tiff_metadata(TiffHandle& tiff, const Shape& shape, const Geometry& geometry,
                         std::optional<double> nodata, const std::string& ome);

}  // namespace isopleth
