#pragma once

#include "regions/part_graph.hpp"

namespace isopleth::merging {

/// The order in which neighbors join. The first nodes are the parts, and merge m makes node
/// `parts + m`. Islands of a mask never join, so there may be several roots.
struct MergeTree {
  static constexpr std::uint32_t no_parent = UINT32_MAX;

  std::size_t parts = 0;
  std::vector<std::uint32_t> parents;
  /// Of each merge.
  std::vector<float> costs;

  /// For each part, its region after this many merges, numbered from 1.
  std::vector<std::uint32_t> regions_after(std::size_t merges) const;
};

/// The logarithm of the price of joining two neighbors, in an image of `area` pixels.
using MergeCost = float (*)(const PartSums& a, const PartSums& b, const Border& border, float area);

/// High for large patches with unlike histograms and a short, strong border.
float contour_cost(const PartSums& a, const PartSums& b, const Border& border, float area);

/// High where one mean color would serve both patches badly (Ward, 1963), however soft the border.
float variance_cost(const PartSums& a, const PartSums& b, const Border& border, float area);

/// Joins the cheapest two neighbors until there are none. `area` shifts all costs alike.
MergeTree merge_tree(const PartGraph& graph, MergeCost cost, float area = 1);

/// For each part, the mean score per pixel of the region that holds it, averaged over the cuts of
/// the tree from a few regions to a few hundred. `totals` are the parts' scores summed over their
/// pixels. So a part goes with those that it belongs to, at every scale.
std::vector<float> average_over_cuts(const MergeTree& tree, const std::vector<PartSums>& parts,
                                     std::vector<float> totals);

}  // namespace isopleth::merging
