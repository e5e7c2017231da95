#pragma once

#include <array>
#include <span>
#include <vector>

namespace isopleth {

/// The plane through the mean of some points that holds most of their variance.
struct PrincipalPlane {
  std::vector<double> mean;
  std::array<std::vector<double>, 2> axes;
  /// Of the variance, along each axis.
  std::array<double, 2> shares{};

  std::array<double, 2> project(std::span<const double> point) const;
};

/// Points have two or more channels. Each axis points the way in which the channels' sum grows.
PrincipalPlane principal_plane(std::span<const std::vector<double>> points, int channels);

}  // namespace isopleth
