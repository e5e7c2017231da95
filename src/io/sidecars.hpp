#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/geometry.hpp"

namespace isopleth {

/// Adds what GIS programs keep beside an image and its own tags lack: the place on the map from a
/// world file or an .aux.xml, and the latter's EPSG code and nodata value. True if it gave a place.
bool read_map_sidecars(const std::filesystem::path& path, Geometry& geometry,
                       std::optional<double>& nodata, std::vector<std::string>& notices);

}  // namespace isopleth
