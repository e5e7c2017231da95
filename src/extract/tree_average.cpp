#include "extract/tree_average.hpp"

#include <cmath>

namespace isopleth {

std::vector<float> average_over_cuts(const MergeTree& tree, const std::vector<PartSums>& parts,
                                     std::vector<float> totals) {
  constexpr float fewest_regions = 6;
  constexpr float most_regions = 300;
  const std::size_t nodes = tree.parents.size();
  std::vector<float> areas(nodes);
  std::ranges::transform(parts, areas.begin(), &PartSums::area);
  totals.resize(nodes);
  for (std::size_t node = 0; node < nodes; ++node) {
    if (tree.parents[node] == MergeTree::no_parent) continue;
    totals[tree.parents[node]] += totals[node];
    areas[tree.parents[node]] += areas[node];
  }

  // The share of the cuts that come before each node, evenly in the logarithm of their regions.
  std::vector<float> births(nodes);
  const float finest = std::min(most_regions, static_cast<float>(tree.parts));
  for (std::size_t node = tree.parts; node < nodes; ++node) {
    const auto regions = static_cast<float>(2 * tree.parts - node - 1);
    if (regions <= fewest_regions) {
      births[node] = 1;
    } else if (regions < finest) {
      births[node] = std::log(finest / regions) / std::log(finest / fewest_regions);
    }
  }
  std::vector<float> averages(nodes);
  for (std::size_t node = nodes; node-- > 0;) {
    const std::uint32_t parent = tree.parents[node];
    const bool root = parent == MergeTree::no_parent;
    averages[node] = (root ? 0 : averages[parent]) +
                     ((root ? 1 : births[parent]) - births[node]) * totals[node] / areas[node];
  }
  averages.resize(tree.parts);
  return averages;
}

}  // namespace isopleth
