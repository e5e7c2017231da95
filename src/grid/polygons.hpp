#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace isopleth {

/// The pixels of row `y` from `begin` up to `end`.
struct RowSpan {
  std::int32_t y;
  std::int32_t begin;
  std::int32_t end;
};

template <class Coordinate>
struct Polygons {
  /// (x, y)
  using Point = std::array<Coordinate, 2>;
  /// Its points are those from `begin` up to `end`. The first is not repeated.
  struct Ring {
    std::size_t begin = 0;
    std::size_t end = 0;
    bool is_hole = false;
  };

  std::vector<Point> points;
  /// Each outer ring is followed by its holes.
  std::vector<Ring> rings;

  std::span<const Point> points_of(const Ring& ring) const {
    return std::span(points).subspan(ring.begin, ring.end - ring.begin);
  }
  /// Makes a ring of the points that were added since the last one.
  void close_ring(bool is_hole) {
    rings.push_back({rings.empty() ? 0 : rings.back().end, points.size(), is_hole});
  }
  /// The rings of each polygon.
  std::vector<std::span<const Ring>> parts() const {
    std::vector<std::span<const Ring>> all;
    for (const Ring& ring : rings) {
      if (!ring.is_hole) all.emplace_back(&ring, &ring);
      all.back() = {all.back().data(), &ring + 1};
    }
    return all;
  }
};

/// The outlines along the edges of some pixels, given in reading order as spans that do not touch
/// within a row. Pixel (0, 0) reaches from (0, 0) to (1, 1).
///
/// They are valid by OGC's Simple Features: a polygon for each part that is connected through
/// edges, and rings that touch each other only at points, and never themselves. Outer rings have a
/// positive area by the shoelace formula, and holes a negative one.
Polygons<std::int32_t> trace_polygons(std::span<const RowSpan> spans);

/// Reverses the rings whose area does not have that sign.
void restore_winding(Polygons<double>& polygons);

}  // namespace isopleth
