// Outlines in longitude and latitude. There a straight edge of the map is a curve, and the
// longitude jumps at the antimeridian.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "export/export.hpp"
#include "io/gdal/projection.hpp"
#include "io/gdal/session.hpp"

namespace isopleth {
namespace {

using GlobePolygons = Polygons<double>;
using GlobePoint = GlobePolygons::Point;

constexpr double full_circle = 360;
constexpr double antimeridian = 180;

// To a tenth of a millimeter.
double rounded_degrees(double degrees) {
  constexpr double steps = 1e9;
  return std::round(degrees * steps) / steps + 0;
}

std::vector<GlobePoint> to_degrees(const LongitudeLatitude& projection,
                                   const std::vector<GlobePoint>& pixels) {
  std::vector<double> x(pixels.size());
  std::vector<double> y(pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    x[i] = pixels[i][0];
    y[i] = pixels[i][1];
  }
  if (!pixels.empty()) projection.transform(x, y);
  std::vector<GlobePoint> degrees(pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) degrees[i] = {x[i], y[i]};
  return degrees;
}

double edge_length(const GlobePoint& from, const GlobePoint& to) {
  return std::abs(to[0] - from[0]) + std::abs(to[1] - from[1]);
}

// Adds the corners of pixels that cut an edge into so many pieces, at most one for each pixel.
void add_cuts(const GlobePoint& from, const GlobePoint& to, double pieces,
              std::vector<GlobePoint>& points) {
  const int count = static_cast<int>(std::min(std::ceil(pieces), edge_length(from, to)));
  for (int i = 1; i < count; ++i) {
    points.push_back({std::round(from[0] + (to[0] - from[0]) * i / count),
                      std::round(from[1] + (to[1] - from[1]) * i / count)});
  }
}

// A chord misses its arc by an eighth of its length times the angle that the arc turns by. That
// angle is about the change of longitude, plus the relative change of the distance to the pole.
double pieces_for_curve(double pixels, const GlobePoint& from, const GlobePoint& to) {
  constexpr double tolerance_in_pixels = 0.01;
  constexpr double radians = std::numbers::pi / 180;
  const double to_pole = std::max(90 - std::max(std::abs(from[1]), std::abs(to[1])), 1.0);
  const double turn = std::abs(std::remainder(to[0] - from[0], full_circle)) * radians +
                      std::abs(to[1] - from[1]) / to_pole;
  return std::sqrt(pixels * turn / (8 * tolerance_in_pixels));
}

// Frees the longitudes of jumps, so that each polygon starts at -180 or east of it. True if one
// then reaches past 180.
bool unwrap_longitudes(GlobePolygons& polygons) {
  bool crosses = false;
  double west_of_shell = 0;
  for (const auto& ring : polygons.rings) {
    const auto points = std::span(polygons.points).subspan(ring.begin, ring.end - ring.begin);
    for (double before = points[0][0]; GlobePoint & point : points)
      before = point[0] -= full_circle * std::round((point[0] - before) / full_circle);
    if (std::abs(points.back()[0] - points[0][0]) > antimeridian)
      throw Error("an outline goes around a pole, which GeoJSON cannot show; export a .gpkg");
    const double west = rounded_degrees(std::ranges::min(points)[0]);
    const double bound = ring.is_hole ? west_of_shell : -antimeridian;
    const double shift = full_circle * std::floor((west - bound) / full_circle);
    if (!ring.is_hole) west_of_shell = west - shift;
    for (GlobePoint& point : points) {
      point = {rounded_degrees(point[0] - shift), rounded_degrees(point[1])};
      crosses = crosses || point[0] > antimeridian;
    }
  }
  return crosses;
}

class AntimeridianCutter {
 public:
  GlobePolygons cut(const GlobePolygons& polygons) const {
    const GdalHandle whole = united(polygons);
    GlobePolygons pieces;
    for (const double shift : {0.0, full_circle}) {
      const double west = shift - antimeridian;
      const double east = shift + antimeridian;
      GlobePolygons world{{{west, -90}, {east, -90}, {east, 90}, {west, 90}}};
      world.close_ring(false);
      const GdalHandle inside = owned(gdal_.function<void*(void*, void*)>("OGR_G_Intersection")(
          whole.get(), geometry_of(world).get()));
      add_polygons(inside.get(), shift, pieces);
    }
    GlobePolygons joined;
    add_polygons(united(pieces).get(), 0, joined);
    return joined;
  }

 private:
  GdalHandle owned(void* geometry) const { return gdal_.own(geometry, "OGR_G_DestroyGeometry"); }

  GdalHandle geometry_of(const GlobePolygons& polygons) const {
    std::string bytes;
    append_well_known_binary(bytes, polygons);
    void* geometry = nullptr;
    gdal_.function<int(const void*, void*, void**, std::size_t)>("OGR_G_CreateFromWkbEx")(
        bytes.data(), nullptr, &geometry, bytes.size());
    return owned(geometry);
  }

  // Parts at the two ends of a map of the whole world meet.
  GdalHandle united(const GlobePolygons& polygons) const {
    return owned(gdal_.function<void*(void*)>("OGR_G_UnionCascaded")(geometry_of(polygons).get()));
  }

  // An intersection may be a collection, and hold lines too.
  void add_polygons(void* geometry, double shift, GlobePolygons& to) const {
    constexpr int polygon_type = 3;
    const bool is_polygon = type_of_(geometry) == polygon_type;
    for (int i = 0; i < member_count_(geometry); ++i) {
      void* member = member_(geometry, i);
      if (!is_polygon) {
        add_polygons(member, shift, to);
      } else if (const int count = point_count_(member); count > 0) {
        for (int k = 0; k + 1 < count; ++k)
          to.points.push_back(
              {rounded_degrees(x_of_(member, k) - shift), rounded_degrees(y_of_(member, k))});
        to.close_ring(i > 0);
      }
    }
  }

  GdalSession gdal_{"cutting outlines at the antimeridian"};
  int (*type_of_)(void*) = gdal_.function<int(void*)>("OGR_G_GetGeometryType");
  int (*member_count_)(void*) = gdal_.function<int(void*)>("OGR_G_GetGeometryCount");
  void* (*member_)(void*, int) = gdal_.function<void*(void*, int)>("OGR_G_GetGeometryRef");
  int (*point_count_)(void*) = gdal_.function<int(void*)>("OGR_G_GetPointCount");
  double (*x_of_)(void*, int) = gdal_.function<double(void*, int)>("OGR_G_GetX");
  double (*y_of_)(void*, int) = gdal_.function<double(void*, int)>("OGR_G_GetY");
};

// The rings of all the outlines, with no edge so long that it could go half around the Earth.
GlobePolygons with_short_edges(std::span<const Outline> outlines, const Shape& shape) {
  const double longest = std::max(shape.width, shape.height) / 4.0;
  GlobePolygons all;
  for (const Outline& outline : outlines) {
    for (const auto& ring : outline.polygons.rings) {
      const auto corners = outline.polygons.points_of(ring);
      const auto corner = [&](std::size_t i) {
        const auto [x, y] = corners[i < corners.size() ? i : 0];
        return GlobePoint{static_cast<double>(x), static_cast<double>(y)};
      };
      for (std::size_t i = 0; i < corners.size(); ++i) {
        all.points.push_back(corner(i));
        add_cuts(corner(i), corner(i + 1), edge_length(corner(i), corner(i + 1)) / longest,
                 all.points);
      }
      all.close_ring(ring.is_hole);
    }
  }
  return all;
}

}  // namespace

std::vector<Polygons<double>> on_the_globe(std::span<const Outline> outlines, const Shape& shape,
                                           const Georeference& reference) {
  const GlobePolygons pixels = with_short_edges(outlines, shape);
  const LongitudeLatitude projection(reference);
  const std::vector<GlobePoint> corners = to_degrees(projection, pixels.points);
  std::vector<GlobePoint> cuts;
  // Those up to the end of each corner's edge.
  std::vector<std::size_t> cut_counts;
  cut_counts.reserve(corners.size());
  for (const auto& ring : pixels.rings) {
    for (std::size_t i = ring.begin; i < ring.end; ++i) {
      const std::size_t next = i + 1 < ring.end ? i + 1 : ring.begin;
      const double length = edge_length(pixels.points[i], pixels.points[next]);
      if (length > 1) {
        add_cuts(pixels.points[i], pixels.points[next],
                 pieces_for_curve(length, corners[i], corners[next]), cuts);
      }
      cut_counts.push_back(cuts.size());
    }
  }
  cuts = to_degrees(projection, cuts);

  std::vector<GlobePolygons> all;
  auto ring = pixels.rings.begin();
  std::size_t cut = 0;
  for (const Outline& outline : outlines) {
    GlobePolygons& placed = all.emplace_back();
    for (; placed.rings.size() < outline.polygons.rings.size(); ++ring) {
      for (std::size_t i = ring->begin; i < ring->end; ++i) {
        placed.points.push_back(corners[i]);
        while (cut < cut_counts[i]) placed.points.push_back(cuts[cut++]);
      }
      placed.close_ring(ring->is_hole);
    }
    if (unwrap_longitudes(placed)) placed = AntimeridianCutter().cut(placed);
    restore_winding(placed);
  }
  return all;
}

}  // namespace isopleth
