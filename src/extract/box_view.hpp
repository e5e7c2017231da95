#pragma once

#include <cmath>

#include "regions/working_image.hpp"

namespace isopleth {

/// The working image of a box and a margin around it.
struct BoxView {
  /// The box lies inside the 2-D image, which must outlive this.
  BoxView(const ImageView& image, const Box& inner, double pixels, const Execution& execution);

  bool inside(std::int64_t y, std::int64_t x) const {
    return std::abs(rows[y]) <= 1 && std::abs(columns[x]) <= 1;
  }

  /// The squared distance of a working pixel from the box's center: 1 in the middle of a side, or
  /// less toward a side at which the image's edge may have cut the object off.
  float remoteness(std::int64_t y, std::int64_t x) const {
    return row_remoteness[y] + column_remoteness[x];
  }

  Box box;
  /// The box with its margin.
  Box window;
  WorkingImage working;
  /// The places of the working pixels, from -1 to 1 across the box.
  std::vector<float> rows;
  std::vector<float> columns;
  std::vector<float> row_remoteness;
  std::vector<float> column_remoteness;
};

/// The box with `share` of its lengths added on each side, as far as the image reaches.
Box widened(const Box& box, double share, const Shape& image);

}  // namespace isopleth
