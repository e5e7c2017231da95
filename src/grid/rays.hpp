#pragma once

// Closed outlines found along rays from a center, in an image or a volume.
//
// Coordinates are lengths from the grid's corner, so the first pixel's center lies at half a step.
// In an image, z is ignored.

#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "grid/moments.hpp"

namespace isopleth {

struct Point {
  float z = 0;
  float y = 0;
  float x = 0;

  Point operator+(Point other) const { return {z + other.z, y + other.y, x + other.x}; }
  Point operator-(Point other) const { return {z - other.z, y - other.y, x - other.x}; }
  Point operator*(float factor) const { return {z * factor, y * factor, x * factor}; }
  float dot(Point other) const { return z * other.z + y * other.y + x * other.x; }
  float length() const { return std::sqrt(dot(*this)); }
};

/// A grid that can be read between its pixels. It is at least two pixels wide.
struct RayField {
  Grid<float> values;
  /// The size of a pixel.
  Point step{1, 1, 1};

  /// Interpolates linearly. NaN beyond the grid, and beside pixels that are NaN.
  void sample(std::span<const Point> points, float* out) const;
};

/// An ellipse or ellipsoid, as the image of the unit ball under a lower triangular matrix.
class Ellipse {
 public:
  Ellipse() = default;
  /// The solid one with these second moments, in the order of `Moments::products`.
  Ellipse(Point center, const std::array<double, 6>& covariances, bool volume);
  /// That of a set of pixels of this size.
  Ellipse(const Moments& pixels, Point step, bool volume);

  Point center() const { return center_; }
  bool is_volume() const { return volume_; }
  /// From the unit ball to offsets from the center, and back.
  Point stretch(Point unit) const {
    return {zx_ * unit.x + zy_ * unit.y + zz_ * unit.z, yx_ * unit.x + yy_ * unit.y, xx_ * unit.x};
  }
  Point shrink(Point offset) const {
    const float x = offset.x / xx_;
    const float y = (offset.y - yx_ * x) / yy_;
    return {volume_ ? (offset.z - zx_ * x - zy_ * y) / zz_ : 0, y, x};
  }

  /// Of the ball of the same size.
  float radius() const;
  /// The long axis over the short one. In a volume, this and `minor_radius` are estimates.
  float aspect() const;
  float minor_radius() const { return radius() / std::sqrt(aspect()); }

 private:
  Point center_;
  float xx_ = 1, yx_ = 0, yy_ = 1, zx_ = 0, zy_ = 0, zz_ = 1;
  bool volume_ = false;
};

struct EdgePoint {
  Point place;
  /// Of length 1, and outward.
  Point normal;
  /// In proportion to the part of the outline that it stands for.
  float weight = 1;
};

/// The pixels of one row from `begin` up to `end`. Row `y` of slice `z` is `z * height + y`.
struct RowRun {
  std::uint32_t row;
  std::int32_t begin;
  std::int32_t end;
};

struct RaySearch {
  /// Where the outline may lie, in radii of the ellipse.
  float nearest;
  float farthest;
  /// The cost of a step of 1 in the logarithm of the radius from ray to ray, squared. A typical
  /// edge gains 1 on each ray.
  float stiffness;
  /// The cost on each ray of the logarithm of the radius, squared: a pull toward the ellipse.
  float pull = 0;
};

/// An outline that each ray from its center crosses once: 32 rays in an image, 128 in a volume.
class Star {
 public:
  /// The closed path along which `sign` times the field falls most steeply outward. Nothing if it
  /// falls nowhere. Where the field ends first, so does the outline.
  static std::optional<Star> trace(const RayField& field, float sign, const Ellipse& around,
                                   const RaySearch& search);

  /// The ellipse with the same moments.
  Ellipse ellipse() const;
  std::vector<EdgePoint> edge() const;
  /// The pixels whose centers it holds, in reading order.
  std::vector<RowRun> pixels(const Shape& shape, Point step) const;

 private:
  Point tip(std::size_t ray) const;
  bool holds(Point place) const;

  Ellipse frame_;
  std::vector<float> radii_;
};

}  // namespace isopleth
