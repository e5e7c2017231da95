#pragma once

#include <cmath>
#include <vector>

#include "cluster/modes/sample_stats.hpp"

namespace isopleth::modes {

inline bool is_prominent(double height, double saddle, const Prominence& least) {
  const double drop = height - saddle;
  return drop >= least.share * height && drop >= least.errors * std::sqrt(height + saddle);
}

struct Mode {
  Vector center;
  /// About the number of points at the peak.
  double strength = 0;
  /// The same at the saddle toward a stronger mode. With several channels it may be too low.
  double saddle = 0;
};

/// The dense places among points of weight 1 in any order, strongest first, or none if they are
/// too many to be classes. One place may be found twice, in parts. `spread` is the standard
/// deviation of their noise.
///
/// The points are cut at the valleys of their histogram along some axis, and each part again, until
/// no axis shows a valley.
std::vector<Mode> density_peaks(const Points& points, double spread, const Prominence& least);

/// Whether the points thin out on the straight way from `place` to a stronger `neighbor`. The tail
/// of a class can look like a peak once it is cut off.
bool is_peak_beside(const Points& points, const Vector& place, const Vector& neighbor,
                    double spread, const Prominence& least);

}  // namespace isopleth::modes
