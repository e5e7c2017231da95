#include "segment/labelers.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "cluster/clustering.hpp"

namespace isopleth {
namespace {

// For distances whose squares would overflow or vanish.
NearestClass nearest_when_scaled(Centers centers, std::span<const double> pixel) {
  double shortest = HUGE_VAL;
  for (std::vector<double>& gaps : centers) {
    double longest_side = 0;
    for (std::size_t c = 0; c < pixel.size(); ++c) {
      gaps[c] = gaps[c] / 2 - pixel[c] / 2;
      longest_side = std::max(longest_side, std::abs(gaps[c]));
    }
    shortest = std::min(shortest, longest_side);
  }
  const int exponent = std::ilogb(std::max(shortest, DBL_MIN));
  NearestClass nearest{0, HUGE_VAL};
  for (std::size_t j = 0; j < centers.size(); ++j) {
    double sum = 0;
    for (const double gap : centers[j])
      sum += std::ldexp(gap, -exponent) * std::ldexp(gap, -exponent);
    if (sum < nearest.squared_distance) nearest = {j, sum};
  }
  return {nearest.index, std::ldexp(nearest.squared_distance, 2 * exponent + 2)};
}

}  // namespace

NearestClass nearest_class(const Model::Classes& classes, std::span<const double> pixel) {
  NearestClass nearest{0, HUGE_VAL};
  double best = HUGE_VAL;
  bool vanishes = false;
  for (std::size_t j = 0; j < classes.centers.size(); ++j) {
    const double distance = squared_gap(pixel, classes.centers[j]);
    const double score = classes.penalties.empty() ? distance : distance + classes.penalties[j];
    vanishes |= std::abs(score) < DBL_MIN && std::abs(best) < DBL_MIN;
    if (score < best) {
      best = score;
      nearest = {j, distance};
    }
  }
  return best == HUGE_VAL || vanishes ? nearest_when_scaled(classes.centers, pixel) : nearest;
}

}  // namespace isopleth
