#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// Set either `box` or `point`. X is the column and Y the row, from 0 at the top left.
struct ExtractOptions {
  /// X, Y, width and height of a box that holds the whole object. It may reach past the image.
  std::vector<int> box;
  /// X and Y of a pixel well inside the object.
  std::vector<int> point;
  /// A method of `segment` whose classes replace the 64 color classes, such as "makm".
  std::string method;

  Execution execution;
};

struct Extraction {
  /// uint8 in the image's shape: 1 on the object, which is one piece, and 0 elsewhere.
  Image mask;
  /// The object's size. It is 0 only if nothing stands out.
  std::int64_t pixels = 0;
  /// X, Y, width and height of the tightest box around the object; all 0 if there is none.
  std::array<std::int64_t, 4> box{};
  std::vector<std::string> notices;

  /// In the square of the geometry's unit, if its spacing is known.
  std::optional<double> area(const Geometry& geometry) const;
};

/// Cuts one object or lesion out of a 2-D image. Three channels are taken as RGB. Throws
/// OptionError for options that suit no image, and Error for a volume, or a box or point that
/// misses the image.
Extraction extract(const ImageView& image, const ExtractOptions& options);

}  // namespace isopleth
