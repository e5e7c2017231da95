#pragma once

#include <vector>

#include "cluster/effort.hpp"

namespace isopleth {

/// The bounds of the k cheapest runs, for many classes, in a time that hardly depends on k.
///
/// If each run has a price, one pass finds the cheapest partition into any number of runs. The
/// lowest cost is convex in that number, so some price gives k, or a tie on both sides of k
/// (Aggarwal, Schieber and Tokuyama, 1994).
template <class Costs>
std::vector<int> priced_partition(const Costs& costs, int k, Effort& effort);

}  // namespace isopleth
