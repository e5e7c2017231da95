#pragma once

#include <span>

#include "cluster/clustering.hpp"

namespace isopleth {

/// Bezdek's fuzzy c-means from `starts`, until the centers rest. Reads `fuzziness`, above 1.
Clustering solve_fcm(const Points& points, const Centers& starts, const FitSettings& settings);

/// Writes the share of `value` in each center's class to `memberships`; they add up to 1.
/// A value on a center belongs to it alone.
void fuzzy_memberships(std::span<const double> value, const Centers& centers, double fuzziness,
                       std::span<double> memberships);

}  // namespace isopleth
