#pragma once

#include <cstddef>
#include <vector>

#include "cluster/effort.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// The indices of the k one-channel points with the lowest weighted sum of distances from every
/// point to the nearest of them, ascending. Time grows as k times the points, memory as the points.
/// The points must be on a safe scale, and at least k.
std::vector<std::size_t> optimal_medians(const Points& points, std::size_t k, Effort& effort);

}  // namespace isopleth
