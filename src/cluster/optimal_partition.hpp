#pragma once

#include <cstddef>
#include <vector>

#include "cluster/clustering.hpp"
#include "isopleth/execution.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// The k runs of one-channel points with the lowest sum of squared errors: the index of each
/// run's first point, then the number of points. k is between 1 and the number of points.
std::vector<std::size_t> optimal_partition(const Points& points, int k,
                                           const Execution& execution = {});

/// The indices of the k one-channel points with the lowest weighted sum of distances from every
/// point to the nearest of them, ascending.
std::vector<std::size_t> optimal_medians(const Points& points, int k, Effort& effort);

/// The weighted mean of the one-channel points from `first` up to, but without, `last`.
double mean_of_run(const Points& points, std::size_t first, std::size_t last);

}  // namespace isopleth
