#pragma once

#include "grid/runs.hpp"

namespace isopleth {

/// Sums of the coordinates (z, y, x) of a set of pixels, and of their products.
struct Moments {
  double size = 0;
  PerAxis sums{};
  /// zz, yy, xx, and then the products without z, y and x: yx, zx, zy.
  std::array<double, 6> products{};

  /// Coordinates near the pixels keep the sums exact.
  void add_run(double z, double y, double begin, double length) {
    const double x = begin + (length - 1) / 2;
    size += length;
    sums = {sums[0] + length * z, sums[1] + length * y, sums[2] + length * x};
    products[0] += length * z * z;
    products[1] += length * y * y;
    products[2] += length * x * x + length * (length * length - 1) * (1.0 / 12);
    products[3] += length * y * x;
    products[4] += length * z * x;
    products[5] += length * z * y;
  }

  Moments operator+(const Moments& other) const;

  double mean_y() const { return sums[1] / size; }
  double mean_x() const { return sums[2] / size; }

  /// Of the pixels' centers, in the order of `products`.
  std::array<double, 6> covariances(const PerAxis& spacing) const;

  /// The size in pixels of the ellipse, or ellipsoid, with the same moments. No shape exceeds it,
  /// and the further from an ellipse one is, the more it falls short.
  double ellipse_size(bool volume) const;

  /// In a slice: 1 for a disc, and more for any other shape.
  double sprawl() const;
};

/// For each label, from 0.
std::vector<Moments> moments_of(const Runs& runs);

}  // namespace isopleth
