#pragma once

#include <cstdint>
#include <numbers>

namespace isopleth::smear {

/// Sums over the pixels of a part.
struct CellMoments {
  double area = 0;
  double x = 0;
  double y = 0;
  double squares = 0;

  CellMoments operator+(const CellMoments& other) const {
    return {area + other.area, x + other.x, y + other.y, squares + other.squares};
  }

  void add(std::int64_t column, std::int64_t row) {
    *this = *this + CellMoments{1, static_cast<double>(column), static_cast<double>(row),
                                static_cast<double>(column * column + row * row)};
  }

  /// 1 for a disc, and more for any other shape.
  double sprawl() const {
    return 2 * std::numbers::pi * (squares - (x * x + y * y) / area) / (area * area);
  }
};

}  // namespace isopleth::smear
