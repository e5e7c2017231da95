#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/stored_image.hpp"
#include "io/tiff/handle.hpp"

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
/// As for a volume. A map's or ImageJ's calibration comes before the `instrument`'s.
Geometry read_tiff_geometry(const TiffHandle& tiff, const Geometry& instrument);
/// What GDAL or ImageJ say of each of the `samples`.
std::vector<Band> read_tiff_bands(const TiffHandle& tiff, int samples,
                                  std::vector<std::string>& notices);

/// Each plane has `channel_pages`. `ome` is the OME-XML, or empty for ImageJ's description where
/// one is needed. ImageJ opens no `tiled` page, so a single one is described for slide viewers.
void write_tiff_metadata(TiffHandle& tiff, const Shape& shape, int channel_pages,
                         const Geometry& geometry, std::optional<double> nodata,
                         const std::string& ome, bool tiled);

}  // namespace isopleth
