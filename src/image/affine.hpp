#pragma once

#include <array>
#include <cmath>

#include "isopleth/geometry.hpp"

namespace isopleth {

struct Vector3 : std::array<double, 3> {};

inline Vector3 operator+(const Vector3& a, const Vector3& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Vector3 operator*(double factor, const Vector3& a) {
  return {factor * a[0], factor * a[1], factor * a[2]};
}
inline Vector3 operator-(const Vector3& a, const Vector3& b) {
  return a + -1 * b;
}
inline double dot(const Vector3& a, const Vector3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
inline double norm(const Vector3& a) {
  return std::sqrt(dot(a, a));
}
inline Vector3 normalized(const Vector3& a) {
  return 1 / norm(a) * a;
}

/// The step of one voxel along x, y or z (0 to 2), or the center of the first voxel (3).
inline Vector3 affine_column(const Affine& affine, int index) {
  return {affine[0][index], affine[1][index], affine[2][index]};
}

inline Affine affine_from(const Vector3& x, const Vector3& y, const Vector3& z,
                          const Vector3& origin) {
  Affine affine;
  // Adding 0 turns -0 into 0.
  for (int i = 0; i < 3; ++i) affine[i] = {x[i] + 0, y[i] + 0, z[i] + 0, origin[i] + 0};
  return affine;
}

inline Vector3 world_point(const Affine& affine, double x, double y, double z) {
  return x * affine_column(affine, 0) + y * affine_column(affine, 1) +
         z * affine_column(affine, 2) + affine_column(affine, 3);
}

inline double determinant(const Affine& affine) {
  return dot(cross(affine_column(affine, 0), affine_column(affine, 1)), affine_column(affine, 2));
}

/// False if the voxels have no volume, or a number is not finite.
inline bool is_placement(const Affine& affine) {
  return std::isnormal(determinant(affine)) && std::isfinite(norm(affine_column(affine, 3)));
}

/// Multiplies each world coordinate by its factor.
inline Affine scale_world(Affine affine, const Vector3& factors) {
  for (int i = 0; i < 3; ++i) {
    for (double& value : affine[i]) value = value * factors[i] + 0;
  }
  return affine;
}

/// For `scale_world`: between RAS and DICOM's axes to the left, back and head, either way.
inline constexpr Vector3 lps_signs{-1, -1, 1};

}  // namespace isopleth
