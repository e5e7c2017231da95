#include "estimate/statistics.hpp"

#include <cfloat>
#include <numeric>

#include "image/eigen.hpp"

namespace isopleth {
namespace {

using Rows = std::vector<std::vector<double>>;

// Plain loops, as Eigen's products sum in an order that depends on the vector width.
double dot_product(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void add_multiple(std::vector<double>& sum, double factor, std::span<const double> row) {
  for (std::size_t c = 0; c < sum.size(); ++c) sum[c] += factor * row[c];
}

// The covariance matrix times each vector of the basis.
Rows times_covariance(const Points& centered, const Rows& basis) {
  Rows products(basis.size(), std::vector<double>(centered.channels));
  for (std::size_t i = 0; i < centered.size(); ++i) {
    for (std::size_t a = 0; a < basis.size(); ++a)
      add_multiple(products[a], centered.weights[i] * dot_product(centered[i], basis[a]),
                   centered[i]);
  }
  return products;
}

// Gram-Schmidt on the first `count` vectors that add a direction.
Rows orthonormalized(Rows vectors, std::size_t count) {
  Rows basis;
  for (std::size_t i = 0; i < vectors.size() && basis.size() < count; ++i) {
    std::vector<double>& vector = vectors[i];
    const double before = dot_product(vector, vector);
    for (const auto& earlier : basis) add_multiple(vector, -dot_product(vector, earlier), earlier);
    const double after = dot_product(vector, vector);
    if (!(after > DBL_EPSILON * before)) continue;
    for (double& value : vector) value /= std::sqrt(after);
    basis.push_back(std::move(vector));
  }
  return basis;
}

// Subspace iteration from blocks of neighboring channels. With few channels that is all of space.
Rows leading_subspace(const Points& centered, std::size_t size) {
  constexpr int rounds = 6;
  const std::size_t channels = centered.channels;
  Rows basis(size, std::vector<double>(channels));
  for (std::size_t c = 0; c < channels; ++c) basis[c * size / channels][c] = 1;
  basis = orthonormalized(std::move(basis), size);
  for (int round = 0; round < rounds && size < channels; ++round) {
    Rows next = times_covariance(centered, basis);
    // The old vectors fill in where the points span too few directions.
    next.insert(next.end(), basis.begin(), basis.end());
    basis = orthonormalized(std::move(next), size);
  }
  return basis;
}

// Less their mean, no larger than about 1, and with weights that add up to 1.
Points centered_points(Points points, std::vector<double>& mean) {
  const double total = points.total_weight();
  for (std::size_t i = 0; i < points.size(); ++i)
    add_multiple(mean, points.weights[i] /= total, points[i]);
  double largest = DBL_MIN;
  for (std::size_t i = 0; i < points.values.size(); ++i) {
    points.values[i] = points.values[i] / 2 - mean[i % mean.size()] / 2;
    largest = std::max(largest, std::abs(points.values[i]));
  }
  for (double& value : points.values) value /= largest;
  return points;
}

}  // namespace

double PrincipalAxes::along(std::size_t axis, std::span<const double> point) const {
  double sum = 0;
  for (std::size_t c = 0; c < mean.size(); ++c) sum += (point[c] - mean[c]) * axes[axis][c];
  return sum;
}

PrincipalAxes principal_axes(const Points& points, int count) {
  // Spare directions make the wanted ones converge sooner.
  constexpr int spare = 2;
  PrincipalAxes result{std::vector<double>(points.channels)};
  const Points centered = centered_points(points, result.mean);
  const int size = std::min(points.channels, count + spare);
  const Rows basis = leading_subspace(centered, size);
  const Rows products = times_covariance(centered, basis);
  Eigen::MatrixXd covariance(size, size);
  for (int i = 0; i < size * size; ++i)
    covariance(i) = dot_product(basis[i / size], products[i % size]);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(covariance);

  double variance = 0;
  for (std::size_t i = 0; i < centered.size(); ++i)
    variance += centered.weights[i] * dot_product(centered[i], centered[i]);
  for (int column = size - 1; column >= std::max(0, size - count); --column) {
    std::vector<double>& axis = result.axes.emplace_back(points.channels);
    for (int a = 0; a < size; ++a) add_multiple(axis, solver.eigenvectors()(a, column), basis[a]);
    if (std::accumulate(axis.begin(), axis.end(), 0.0) < 0)
      std::ranges::transform(axis, axis.begin(), std::negate());
    result.shares.push_back(variance > 0 ? solver.eigenvalues()(column) / variance : 0);
  }
  return result;
}

}  // namespace isopleth
