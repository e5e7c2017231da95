#pragma once

#include <span>
#include <string>

#include "io/gdal/session.hpp"
#include "isopleth/image.hpp"

// What only GDAL knows of a coordinate system. Each of these throws Error if it is missing.

namespace isopleth {

/// In version 1 if that can hold it. Empty if the reference names no coordinate system.
std::string well_known_text(const Georeference& reference);

struct NamedSystem {
  /// Well-known text; empty if the system is not understood.
  std::string text;
  /// Of the same system in the EPSG registry, or 0.
  int code = 0;
  bool projected = false;
};
/// From well-known text, an EPSG code or a PROJ string.
NamedSystem identify_system(const std::string& definition);

/// From a raster's pixels to WGS 84, by its transform, control points or camera model. One thread
/// at a time may use it. Throws Error if the raster has no place on the Earth.
class LongitudeLatitude {
 public:
  explicit LongitudeLatitude(const Georeference& reference);

  /// In place: from columns and rows, counted from the raster's top left corner, to degrees.
  void transform(std::span<double> x, std::span<double> y) const;

 private:
  GdalHandle transformer_{nullptr, nullptr};
};

/// The size of the pixels on the ellipsoid, and on the map.
struct MapSurvey {
  /// No nodes if the coordinate system is unknown, or the raster lies off the globe.
  GroundSizes ground;
  /// The length of the map's unit; 0 for an angle.
  double meters = 0;
};
/// For a reference that has a transform.
MapSurvey survey_map(const Georeference& reference, const Shape& shape);

}  // namespace isopleth
