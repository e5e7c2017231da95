#pragma once

#include <filesystem>
#include <optional>

#include "io/stored_image.hpp"

namespace isopleth {

/// From a pixel's (x, y) to the map coordinates of its center; none for control points.
std::optional<Affine> map_affine(const Georeference& reference);

/// The EPSG code of the coordinate reference system, if it has one.
std::optional<int> epsg_code(const Georeference& reference);
std::vector<std::uint16_t> keys_of_epsg_code(std::uint16_t code, bool projected);

/// The reference, with a spacing if lengths on its map are those on the ground.
Geometry map_geometry(const Georeference& reference);

/// A number as any version of GDAL wrote it, in any locale.
std::optional<double> gdal_number(std::string_view text);

/// Adds what GIS programs keep beside an image: what an .aux.xml says of the `bands`, and if the
/// image has no place on the map, the one in that file or a world file. True if it gave a place.
bool read_map_sidecars(const std::filesystem::path& path, Geometry& geometry,
                       std::vector<Band>& bands, std::vector<std::string>& notices);

}  // namespace isopleth
