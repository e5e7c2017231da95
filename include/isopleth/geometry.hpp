#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace isopleth {

/// A raster's place on the Earth, as GeoTIFF's tags hold it. A tag that is absent is empty.
struct Georeference {
  std::vector<double> pixel_scale;
  std::vector<double> tie_points;
  std::vector<double> transformation;
  /// The coordinate reference system: a directory of keys, and the values that they point to.
  std::vector<std::uint16_t> keys;
  std::vector<double> key_numbers;
  std::string key_text;
  /// The rational polynomial camera model of a satellite scene that is not rectified.
  std::vector<double> camera_model;

  bool operator==(const Georeference&) const = default;
};

/// Where an image lies in the world. It passes unchanged from an input to its labels.
struct Geometry {
  /// The size of a pixel along (z, y, x); z is 1 for a 2-D image.
  std::optional<std::array<double, 3>> spacing;
  /// The unit of `spacing`, such as "mm"; empty when unknown.
  std::string unit;
  std::optional<Georeference> georeference = {};
};

}  // namespace isopleth
