#include "grid/surface.hpp"

#include "image/eigen.hpp"

namespace isopleth {
namespace {

using CoordinatePowers = std::array<double, 2 * max_surface_degree + 1>;

double surface_coordinate(std::int64_t place, std::int64_t length) {
  return static_cast<double>(2 * place + 1 - length) / static_cast<double>(length);
}

CoordinatePowers coordinate_powers(std::int64_t place, std::int64_t length) {
  CoordinatePowers powers{1};
  for (std::size_t p = 1; p < powers.size(); ++p)
    powers[p] = powers[p - 1] * surface_coordinate(place, length);
  return powers;
}

Surface surface_terms(const Shape& shape, int degree) {
  Surface surface;
  for (int z = 0; z <= degree && z < shape.depth; ++z) {
    for (int y = 0; z + y <= degree && y < shape.height; ++y) {
      for (int x = 0; z + y + x <= degree && x < shape.width; ++x)
        surface.terms.push_back({{z, y, x}, 0});
    }
  }
  return surface;
}

// The sums over one row of weight * x^p, and of weight * value * x^p.
struct RowPowerSums {
  CoordinatePowers weights{};
  std::array<double, max_surface_degree + 1> values{};
};

std::vector<RowPowerSums> sum_row_powers(const Grid<float>& values, const Grid<float>& weights,
                                         const Execution& execution) {
  std::vector<CoordinatePowers> columns;
  for (std::int64_t x = 0; x < values.width(); ++x)
    columns.push_back(coordinate_powers(x, values.width()));
  std::vector<RowPowerSums> rows(values.rows());
  for_ranges(values.rows(), values.width(), execution, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row) {
      RowPowerSums sums;
      for (std::size_t x = 0; x < columns.size(); ++x) {
        const double weight = weights.empty() ? 1 : weights.row(row)[x];
        if (weight == 0) continue;
        const double value = weight * values.row(row)[x];
        for (std::size_t p = 0; p < sums.weights.size(); ++p)
          sums.weights[p] += weight * columns[x][p];
        for (std::size_t p = 0; p < sums.values.size(); ++p)
          sums.values[p] += value * columns[x][p];
      }
      rows[row] = sums;
    }
  });
  return rows;
}

// Row `z * shape.height + y` of the surface over an image of this shape.
void evaluate_surface_row(const Surface& surface, const Shape& shape, std::int64_t row,
                          float* out) {
  const CoordinatePowers z = coordinate_powers(row / shape.height, shape.depth);
  const CoordinatePowers y = coordinate_powers(row % shape.height, shape.height);
  std::array<double, max_surface_degree + 1> along{};
  int degree = 0;
  for (const auto& [powers, coefficient] : surface.terms) {
    along[powers[2]] += coefficient * z[powers[0]] * y[powers[1]];
    degree = std::max(degree, powers[2]);
  }
  const auto width = static_cast<int>(shape.width);
  const float step = 2 / static_cast<float>(width);
  const auto first = static_cast<float>(surface_coordinate(0, width));
  std::fill_n(out, width, static_cast<float>(along[degree]));
  for (int p = degree - 1; p >= 0; --p) {
    const auto coefficient = static_cast<float>(along[p]);
    for (int x = 0; x < width; ++x)
      out[x] = out[x] * (first + step * static_cast<float>(x)) + coefficient;
  }
}

}  // namespace

Surface fit_surface(const Grid<float>& values, const Grid<float>& weights, int degree,
                    const Execution& execution) {
  // Enough to settle the terms that the data leave open, too little to move the others.
  constexpr double ridge = 1e-12;
  Surface surface = surface_terms(values.shape(), std::min(degree, max_surface_degree));
  const Eigen::Index count = std::ssize(surface.terms);
  Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(count, count);
  Eigen::VectorXd right = Eigen::VectorXd::Zero(count);
  const std::vector<RowPowerSums> rows = sum_row_powers(values, weights, execution);
  for (std::int64_t row = 0; row < values.rows(); ++row) {
    if (rows[row].weights[0] == 0) continue;
    const CoordinatePowers z = coordinate_powers(row / values.height(), values.depth());
    const CoordinatePowers y = coordinate_powers(row % values.height(), values.height());
    for (Eigen::Index i = 0; i < count; ++i) {
      const std::array<int, 3>& a = surface.terms[i].powers;
      right[i] += z[a[0]] * y[a[1]] * rows[row].values[a[2]];
      for (Eigen::Index j = i; j < count; ++j) {
        const std::array<int, 3>& b = surface.terms[j].powers;
        normal(j, i) += z[a[0] + b[0]] * y[a[1] + b[1]] * rows[row].weights[a[2] + b[2]];
      }
    }
  }
  if (normal(0, 0) <= 0) return surface;
  for (Eigen::Index i = 1; i < count; ++i) normal(i, i) += ridge * normal(0, 0);
  const Eigen::VectorXd solution = normal.ldlt().solve(right);
  for (Eigen::Index i = 0; i < count; ++i) surface.terms[i].coefficient = solution[i];
  return surface;
}

Grid<float> evaluate_surface(const Surface& surface, const Shape& shape,
                             const Execution& execution) {
  Grid<float> result(shape);
  for_ranges(result.rows(), shape.width, execution, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row)
      evaluate_surface_row(surface, shape, row, result.row(row));
  });
  return result;
}

}  // namespace isopleth
