#pragma once

// What the relatives of fuzzy c-means share: each center is a mean of all points, weighted by a
// function of their distances from the centers.

#include <functional>
#include <span>

#include "cluster/clustering.hpp"
#include "image/math.hpp"

namespace isopleth {

/// Replaces one pixel's squared distances from the centers by its weights in their means, and
/// returns its term of the objective.
using Weigh = std::function<double(std::span<double> distances)>;

/// Moves the centers `pace` of the way to their means until they rest, and returns the iterations.
/// The points must be on a safe scale.
int rest_at_means(const Points& points, Points& centers, const Weigh& weigh, double pace,
                  const Execution& execution);

/// The pixels' mean squared distance from their mean; 1 if they are all the same.
double total_variance(const Points& points);

/// `math::pow`, but quick for the exponents that a fuzziness of 2 gives.
inline double fuzzy_power(double base, double exponent) {
  return exponent == 1 ? base : exponent == 2 ? base * base : math::pow(base, exponent);
}

}  // namespace isopleth
