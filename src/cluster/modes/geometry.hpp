#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "cluster/clustering.hpp"

namespace isopleth::modes {

using Vector = std::vector<double>;

/// The points' values, as centers.
Centers values_of(const Points& points);

/// The index of the center with the least squared distance plus penalty, if there are any.
std::size_t nearest(const Centers& centers, std::span<const double> value,
                    std::span<const double> penalties = {});

/// For each center, the distance to the nearest other one.
Vector gaps_to_next(const Centers& centers);

/// The median of those distances, or 0 for one center.
double usual_gap(const Centers& centers);

/// The weighted sum of squared distances to the nearest center.
double squared_error(const Points& points, const Centers& centers);

/// The weighted mean of the points for whose index `includes` holds. There is at least one.
template <class Predicate>
Vector mean_where(const Points& points, const Predicate& includes) {
  Vector mean(points.channels);
  std::span<const double> origin;
  double weight = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!includes(i)) continue;
    if (origin.empty()) origin = points[i];
    weight += points.weights[i];
    for (int c = 0; c < points.channels; ++c)
      mean[c] += points.weights[i] * (points[i][c] - origin[c]);
  }
  for (std::size_t c = 0; c < origin.size(); ++c) mean[c] = origin[c] + mean[c] / weight;
  return mean;
}

Vector mean_of(const Points& points);

/// Unit vectors along which groups of points tend to lie apart.
struct Axes {
  Vector to_farthest;
  /// Close to the direction of the greatest variance.
  Vector principal;
};

Axes axes_of(const Points& points);

/// Each point's position along a unit vector.
Vector project(const Points& points, const Vector& axis);

}  // namespace isopleth::modes
