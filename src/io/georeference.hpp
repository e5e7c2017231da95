#pragma once

#include <optional>

#include "isopleth/geometry.hpp"

namespace isopleth {

/// From a pixel's (x, y) to the map coordinates of its center; none for control points.
std::optional<Affine> map_affine(const Georeference& reference);

/// The EPSG code of the coordinate reference system, if it has one.
std::optional<int> epsg_code(const Georeference& reference);
std::vector<std::uint16_t> keys_of_epsg_code(std::uint16_t code, bool projected);

/// The reference, with a spacing if lengths on its map are those on the ground.
Geometry map_geometry(const Georeference& reference);

}  // namespace isopleth
