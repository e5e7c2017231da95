#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// X is the column, Y the row and Z the slice, from 0. Marks in a volume have Z; others do not.
/// The box finds the object, or without one `point` does. All other marks correct it near them.
struct ExtractOptions {
  /// X, Y, width and height, or X, Y, Z, width, height and depth, of a box that holds the whole
  /// object. It may reach past the image.
  std::vector<int> box;
  /// X, Y and Z of a pixel well inside the object.
  std::vector<int> point;
  /// More pixels that are in the object, and pixels that are not. Their order does not matter.
  std::vector<std::vector<int>> inside;
  std::vector<std::vector<int>> outside;
  /// A method of `segment` whose classes replace the 64 color classes, such as "makm".
  std::string method;

  /// Its spacing gives pixels their proportions, and the result its unit.
  Geometry geometry;

  Execution execution;
};

struct Extraction {
  /// uint8 in the image's shape: 1 on the object and 0 elsewhere.
  Image mask;
  /// The object's size. It is 0 only if nothing stands out.
  std::int64_t pixels = 0;
  /// X, Y, width and height of the tightest box around the object; all 0 if there is none.
  std::array<std::int64_t, 4> box{};
  /// That box's Z and depth.
  std::array<std::int64_t, 2> slices{};
  /// The longest one, as `feret_max` of `measure`: in the geometry's unit, or else in pixels.
  double diameter = 0;
  /// Of an object in a volume whose spacing is known, in the cube of the unit.
  std::optional<double> volume;
  std::vector<std::string> notices;

  /// Of an object in a 2-D image, in the square of the geometry's unit, if its spacing is known.
  std::optional<double> area(const Geometry& geometry) const;
};

/// Cuts one object or lesion out of an image or a volume. Three channels are taken as RGB. Throws
/// OptionError for options that suit no image, and Error for a time series, or for marks that miss
/// the image.
Extraction extract(const ImageView& image, const ExtractOptions& options);

}  // namespace isopleth
