#pragma once

// Point sets for the tests of starts and solvers, and plain measures of their results.

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <vector>

#include "cluster/clustering.hpp"

namespace isopleth::test {

/// Values and their pixel counts.
using Census = std::map<std::vector<double>, double>;

inline Points points_of(const Census& census) {
  Points points;
  for (const auto& [value, count] : census) {
    points.channels = static_cast<int>(value.size());
    points.values.insert(points.values.end(), value.begin(), value.end());
    points.weights.push_back(count);
  }
  return points;
}

inline Points gray_points(const std::map<double, double>& counts) {
  Census census;
  for (const auto& [value, count] : counts) census[{value}] = count;
  return points_of(census);
}

/// Overlapping blobs within about 0..100, with uneven weights.
inline Points blob_points(std::size_t size, int channels, unsigned seed, int blobs = 5) {
  std::mt19937 random(seed);
  const auto unit = [&] { return random() * 0x1p-32; };
  std::vector<double> middles(blobs * channels);
  for (double& middle : middles) middle = 100 * unit();
  Census census;
  while (census.size() < size) {
    const auto middle = middles.begin() + random() % blobs * channels;
    std::vector<double> value(middle, middle + channels);
    for (double& coordinate : value) coordinate += 20 * (unit() - unit());
    census[value] = 1 + random() % 3 * (random() % 20);
  }
  return points_of(census);
}

inline FitSettings with_k(int k, std::uint64_t seed = 0) {
  FitSettings settings;
  settings.k = k;
  settings.seed = seed;
  return settings;
}

inline Centers in_order(Centers centers) {
  std::ranges::sort(centers);
  return centers;
}

inline std::vector<double> value_at(const Points& points, std::size_t index) {
  return {points[index].begin(), points[index].end()};
}

struct NearestCenter {
  std::size_t label = 0;
  long double squared = INFINITY;
};

/// The wider exponent of long double holds the square of any double.
inline NearestCenter nearest_center(std::span<const double> value, const Centers& centers) {
  NearestCenter nearest;
  for (std::size_t label = 0; label < centers.size(); ++label) {
    const double* center = centers[label].data();
    long double squared = 0;
    for (const long double coordinate : value) {
      const long double gap = coordinate - *center++;
      squared += gap * gap;
    }
    if (squared < nearest.squared) nearest = {label, squared};
  }
  return nearest;
}

/// The weighted sum of distances to the nearest center, each to the given power.
inline double cost_of(const Points& points, const Centers& centers, int power) {
  long double cost = 0;
  for (std::size_t index = 0; index < points.size(); ++index) {
    const long double squared = nearest_center(points[index], centers).squared;
    cost += points.weights[index] * (power == 2 ? squared : std::sqrt(squared));
  }
  return static_cast<double>(cost);
}

inline double greatest_difference(const Centers& left, const Centers& right) {
  double greatest = left.size() == right.size() ? 0 : INFINITY;
  for (std::size_t label = 0; label < std::min(left.size(), right.size()); ++label) {
    for (std::size_t channel = 0; channel < left[label].size(); ++channel) {
      const double difference = std::abs(left[label][channel] - right[label][channel]);
      greatest = std::isnan(difference) ? INFINITY : std::max(greatest, difference);
    }
  }
  return greatest;
}

}  // namespace isopleth::test
