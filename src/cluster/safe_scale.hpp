#pragma once

#include <optional>

#include "cluster/clustering.hpp"

namespace isopleth {

/// Points on a scale where squared distances neither overflow nor vanish. The factor is a power of
/// two, so the way back is exact. Ordinary points are used as they are, and must outlive this.
///
/// Solvers keep their centers as `Points` too, with the classes' weights.
class SafeScale {
 public:
  explicit SafeScale(const Points& points);

  const Points& points() const { return scaled_ ? *scaled_ : original_; }
  Points scaled(const Centers& centers) const;
  Centers restored(const Points& centers) const;

 private:
  const Points& original_;
  int exponent_ = 0;
  std::optional<Points> scaled_;
};

inline Points no_points(int channels) {
  return {.channels = channels, .values = {}, .weights = {}, .members = {}};
}

inline void append_point(Points& points, std::span<const double> value, double weight = 0) {
  points.values.insert(points.values.end(), value.begin(), value.end());
  points.weights.push_back(weight);
}

inline double squared_gap(std::span<const double> from, std::span<const double> to) {
  double sum = 0;
  for (std::size_t channel = 0; channel < from.size(); ++channel) {
    sum += (from[channel] - to[channel]) * (from[channel] - to[channel]);
  }
  return sum;
}

}  // namespace isopleth
