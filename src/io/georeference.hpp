#pragma once

#include <filesystem>
#include <optional>

#include "image/map.hpp"
#include "io/stored_image.hpp"

namespace isopleth {

/// Calls `visit(tag, TIFF type, member)` for each GeoTIFF tag.
template <class Reference, class Visit>
void for_each_geo_tag(Reference& reference, Visit visit) {
  constexpr std::uint16_t text = 2;
  constexpr std::uint16_t shorts = 3;
  constexpr std::uint16_t doubles = 12;
  visit(33550, doubles, reference.pixel_scale);
  visit(33922, doubles, reference.tie_points);
  visit(34264, doubles, reference.transformation);
  visit(34735, shorts, reference.keys);
  visit(34736, doubles, reference.key_numbers);
  visit(34737, text, reference.key_text);
  visit(50844, doubles, reference.camera_model);
}

/// The EPSG code of the coordinate reference system, if it has one.
std::optional<int> epsg_code(const Georeference& reference);

/// From GDAL's six numbers.
void set_transform(Georeference& reference, const std::array<double, 6>& transform);
/// From well-known text, an EPSG code or a PROJ string. An empty text changes nothing.
void set_coordinate_system(Georeference& reference, std::string_view text,
                           std::vector<std::string>& notices);

/// The reference, with the size of its pixels on the ground. Outside UTM zones this loads GDAL.
Geometry map_geometry(const Georeference& reference, const Shape& shape,
                      std::vector<std::string>& notices);

/// A number as any version of GDAL wrote it, in any locale.
std::optional<double> gdal_number(std::string_view text);

/// Adds what GIS programs keep beside an image: its place, and what an .aux.xml says of the
/// `bands`. True if the image is a map, by them or by its own tags. It then has its `map_geometry`.
bool read_map_sidecars(const std::filesystem::path& path, const Shape& shape, Geometry& geometry,
                       std::vector<Band>& bands, std::vector<std::string>& notices);

}  // namespace isopleth
