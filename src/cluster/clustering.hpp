#pragma once

// What starts and solvers share.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/model.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// The options that starts and solvers read.
struct FitSettings {
  /// Between 1 and the number of points. Set for every method that cannot find it itself.
  std::optional<int> k;
  std::uint64_t seed = 0;
  double alpha = 10;
  double fuzziness = 2;
  /// Long fits report progress through it, which is also how they are stopped.
  Execution execution;
  std::optional<double> bandwidth;
};

/// Classes in any order. The caller sorts them, and drops empty and duplicate ones.
struct Clustering {
  Centers centers;
  std::optional<int> iterations;
  /// One channel, if the classes do not meet halfway: ascending, between ascending centers.
  std::vector<double> thresholds;
  /// Several channels, if the classes do not meet halfway: added to each squared distance.
  std::vector<double> penalties;
  /// What the number of classes rests on, in a sentence for users.
  std::string basis;
  std::optional<int> runner_up;
  /// With a Gaussian for each center.
  std::optional<Mixture> mixture;
  /// For memberships, as in `Model`; the fuzziness only if the method sets it itself.
  std::optional<double> fuzziness;
  std::optional<double> kernel_width;
  std::vector<double> radii;
};

/// Both take at least one point.
using Start = Centers (*)(const Points& points, const FitSettings& settings);
using Solver = Clustering (*)(const Points& points, const Centers& starts,
                              const FitSettings& settings);

/// Counts the work of a fit, in steps of about one arithmetic operation, so that a long fit
/// reports progress, can be stopped and uses threads, while a short one pays for none of that.
class Effort {
 public:
  explicit Effort(const Execution& execution) : execution_(execution) {}

  void add(double steps);

  /// Calls `work(first, last)` on ranges that cover `items` items of `steps_each` steps.
  void share_out(std::size_t items, double steps_each,
                 const std::function<void(std::size_t first, std::size_t last)>& work);

 private:
  const Execution& execution_;
  double done_ = 0;
  double reported_ = 0;
};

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
  double restored_length(double length) const;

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

/// The points' values.
Centers as_centers(const Points& points);

inline double squared_gap(std::span<const double> from, std::span<const double> to) {
  double sum = 0;
  for (std::size_t channel = 0; channel < from.size(); ++channel) {
    sum += (from[channel] - to[channel]) * (from[channel] - to[channel]);
  }
  return sum;
}

/// Among `Centers` or `Points`; the first of equally near ones.
template <class Rows>
std::size_t nearest_index(const Rows& rows, std::span<const double> value) {
  std::size_t best = 0;
  double least = HUGE_VAL;
  for (std::size_t j = 0; j < rows.size(); ++j) {
    const double distance = squared_gap(rows[j], value);
    best = distance < least ? j : best;
    least = std::min(least, distance);
  }
  return best;
}

/// In units of a length, which may be 0. It does not overflow where the values' squares would.
double squared_gap_in(double unit, std::span<const double> from, std::span<const double> to);

}  // namespace isopleth
