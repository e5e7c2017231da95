#include "grid/moments.hpp"

#include <cmath>
#include <numbers>

namespace isopleth {

Moments Moments::operator+(const Moments& other) const {
  Moments sum{size + other.size};
  std::ranges::transform(sums, other.sums, sum.sums.begin(), std::plus());
  std::ranges::transform(products, other.products, sum.products.begin(), std::plus());
  return sum;
}

std::array<double, 6> Moments::covariances(const PerAxis& spacing) const {
  const double scale = 1 / (size * size);
  const auto of = [&](int product, int a, int b) {
    return (products[product] * size - sums[a] * sums[b]) * scale * spacing[a] * spacing[b];
  };
  return {of(0, 0, 0), of(1, 1, 1), of(2, 2, 2), of(3, 1, 2), of(4, 0, 2), of(5, 0, 1)};
}

double Moments::ellipse_size(bool volume) const {
  constexpr double pixel_variance = 1.0 / 12;
  auto [zz, yy, xx, yx, zx, zy] = covariances(unit_spacing);
  for (double* variance : {&zz, &yy, &xx}) *variance += pixel_variance;
  const double flat = yy * xx - yx * yx;
  if (!volume) return 4 * std::numbers::pi * std::sqrt(flat);
  const double determinant = zz * flat - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx);
  return 4 * std::numbers::pi / 3 * std::sqrt(125 * determinant);
}

double Moments::sprawl() const {
  const auto [zz, yy, xx, yx, zx, zy] = covariances(unit_spacing);
  return 2 * std::numbers::pi * (yy + xx) / size;
}

std::vector<Moments> moments_of(const Runs& runs) {
  std::vector<Moments> moments(runs.count + 1);
  for (std::int64_t row = 0; row < runs.rows(); ++row) {
    const auto [z, y] = std::div(row, runs.shape.height);
    for (const Run& run : runs.row(row)) {
      moments[run.label].add_run(static_cast<double>(z), static_cast<double>(y), run.begin,
                                 run.end - run.begin);
    }
  }
  return moments;
}

}  // namespace isopleth
