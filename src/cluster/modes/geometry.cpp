#include "cluster/modes/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/clustering.hpp"
#include "summary/quantile.hpp"

namespace isopleth::modes {
namespace {

constexpr int power_iterations = 3;

// The first channel's axis stands in for a vector without a direction.
Vector unit_vector(Vector vector) {
  const double length =
      std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  for (std::size_t c = 0; c < vector.size(); ++c) {
    vector[c] = std::isnormal(length) ? vector[c] / length : static_cast<double>(c == 0);
  }
  return vector;
}

}  // namespace

Centers values_of(const Points& points) {
  Centers values;
  for (std::size_t i = 0; i < points.size(); ++i)
    values.emplace_back(points[i].begin(), points[i].end());
  return values;
}

std::size_t nearest(const Centers& centers, std::span<const double> value,
                    std::span<const double> penalties) {
  std::size_t best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t j = 0; j < centers.size(); ++j) {
    const double cost = squared_gap(centers[j], value) + (penalties.empty() ? 0 : penalties[j]);
    best = cost < least ? j : best;
    least = std::min(least, cost);
  }
  return best;
}

Vector gaps_to_next(const Centers& centers) {
  Vector gaps(centers.size(), std::numeric_limits<double>::infinity());
  for (std::size_t a = 0; a < centers.size(); ++a) {
    for (std::size_t b = 0; b < centers.size(); ++b) {
      if (a != b) gaps[a] = std::min(gaps[a], std::sqrt(squared_gap(centers[a], centers[b])));
    }
  }
  return gaps;
}

double usual_gap(const Centers& centers) {
  if (centers.size() < 2) return 0;
  Vector gaps = gaps_to_next(centers);
  return quantile(gaps, 0.5);
}

double squared_error(const Points& points, const Centers& centers) {
  double error = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    error += points.weights[i] * squared_gap(points[i], centers[nearest(centers, points[i])]);
  }
  return error;
}

Vector mean_of(const Points& points) {
  return mean_where(points, [](std::size_t) { return true; });
}

Axes axes_of(const Points& points) {
  const Vector mean = mean_of(points);
  std::size_t farthest = 0;
  double longest = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double distance = squared_gap(points[i], mean);
    if (distance > longest) farthest = i;
    longest = std::max(longest, distance);
  }
  Vector direction(points.channels);
  std::ranges::transform(points[farthest], mean, direction.begin(), std::minus());
  Axes axes;
  axes.principal = axes.to_farthest = unit_vector(direction);
  for (int round = 0; round < power_iterations; ++round) {
    std::ranges::fill(direction, 0);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const std::span<const double> point = points[i];
      double along = 0;
      for (int c = 0; c < points.channels; ++c) along += (point[c] - mean[c]) * axes.principal[c];
      for (int c = 0; c < points.channels; ++c)
        direction[c] += points.weights[i] * along * (point[c] - mean[c]);
    }
    axes.principal = unit_vector(direction);
  }
  return axes;
}

Vector project(const Points& points, const Vector& axis) {
  Vector positions(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    positions[i] = std::inner_product(axis.begin(), axis.end(), points[i].begin(), 0.0);
  }
  return positions;
}

}  // namespace isopleth::modes
