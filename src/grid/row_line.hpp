#pragma once

// One axis of a grid, for the filters of separable.hpp.

#include <cstdint>

#include "isopleth/image.hpp"

namespace isopleth {

inline constexpr int axis_z = 0;
inline constexpr int axis_y = 1;
inline constexpr int axis_x = 2;

inline std::int64_t& length_along(Shape& shape, int axis) {
  if (axis == axis_z) return shape.depth;
  return axis == axis_y ? shape.height : shape.width;
}

inline std::int64_t length_of(Shape shape, int axis) {
  return length_along(shape, axis);
}

/// The rows of a grid that follow each other along z or y, and pass through one given row.
struct RowLine {
  RowLine(const Shape& shape, int axis, std::int64_t row)
      : place(axis == axis_z ? row / shape.height : row % shape.height),
        across(axis == axis_z ? row % shape.height : row / shape.height),
        along_z(axis == axis_z) {}

  /// The index of the line's row at `position`, in a grid of this height.
  std::int64_t row(std::int64_t position, std::int64_t height) const {
    return along_z ? position * height + across : across * height + position;
  }

  /// Where the given row is on the line.
  std::int64_t place;
  std::int64_t across;
  bool along_z;
};

}  // namespace isopleth
