#pragma once

#include "regions/merge_tree.hpp"

namespace isopleth {

/// For each part, the mean score per pixel of the region that holds it, averaged over the cuts of
/// the tree from a few regions to a few hundred. `totals` are the parts' scores summed over their
/// pixels. So a part goes with those that it belongs to, at every scale.
std::vector<float> average_over_cuts(const MergeTree& tree, const std::vector<PartSums>& parts,
                                     std::vector<float> totals);

}  // namespace isopleth
