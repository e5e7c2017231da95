#include "measure/principal_plane.hpp"

#include <Eigen/Eigenvalues>

namespace isopleth {

std::array<double, 2> PrincipalPlane::project(std::span<const double> point) const {
  std::array<double, 2> place{};
  for (std::size_t c = 0; c < mean.size(); ++c) {
    for (int axis = 0; axis < 2; ++axis) place[axis] += (point[c] - mean[c]) * axes[axis][c];
  }
  return place;
}

PrincipalPlane principal_plane(std::span<const std::vector<double>> points, int channels) {
  PrincipalPlane plane{std::vector<double>(channels)};
  for (const std::vector<double>& point : points) {
    for (int c = 0; c < channels; ++c) plane.mean[c] += point[c] / std::ssize(points);
  }
  Eigen::MatrixXd scatter = Eigen::MatrixXd::Zero(channels, channels);
  for (const std::vector<double>& point : points) {
    for (int c = 0; c < channels; ++c) {
      for (int d = c; d < channels; ++d)
        scatter(d, c) += (point[c] - plane.mean[c]) * (point[d] - plane.mean[d]);
    }
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(scatter);
  for (int axis = 0; axis < 2; ++axis) {
    const int column = channels - 1 - axis;
    const auto direction = solver.eigenvectors().col(column);
    for (int c = 0; c < channels; ++c)
      plane.axes[axis].push_back(direction.sum() < 0 ? -direction(c) : direction(c));
    if (scatter.trace() > 0) plane.shares[axis] = solver.eigenvalues()(column) / scatter.trace();
  }
  return plane;
}

}  // namespace isopleth
