#pragma once

#include <vector>

#include "cluster/effort.hpp"

namespace isopleth {

/// The bounds of the k cheapest runs, for few classes: a dynamic program with a layer for each.
///
/// With many points, rounds on blocks of places first rule most of them out: leaving a block's own
/// points uncounted gives a lower bound for every boundary inside it.
template <class Costs>
std::vector<int> layered_partition(const Costs& costs, int k, Effort& effort);

}  // namespace isopleth
