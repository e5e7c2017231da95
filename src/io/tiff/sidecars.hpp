#pragma once

#include <filesystem>

#include "io/tiff/layout.hpp"

namespace isopleth {

/// Adds what GIS programs keep beside a TIFF and its own tags lack: the place on the map from a
/// world file or an .aux.xml, and the latter's EPSG code and nodata value.
void read_map_sidecars(const std::filesystem::path& path, TiffLayout& layout);

}  // namespace isopleth
