#include "regions/merge_tree.hpp"

#include <cmath>
#include <numeric>
#include <queue>

#include "image/math.hpp"
#include "regions/parameters.hpp"

namespace isopleth::merging {
namespace {

float squared_color_gap(const PartSums& a, const PartSums& b) {
  const float per_a = 1 / a.area;
  const float per_b = 1 / b.area;
  float sum = 0;
  for (std::size_t c = 0; c < a.colors.size(); ++c) {
    const float gap = a.colors[c] * per_a - b.colors[c] * per_b;
    sum += gap * gap;
  }
  return sum;
}

float size_share(const PartSums& a, const PartSums& b, float area) {
  return a.area * b.area / ((a.area + b.area) * area);
}

float contact_share(const PartSums& a, const PartSums& b, const Border& border) {
  return border.length / std::min(a.perimeter, b.perimeter);
}

class Merger {
 public:
  Merger(const PartGraph& graph, MergeCost cost, float area)
      : cost_(cost),
        area_(area),
        patches_(graph.parts),
        borders_(graph.borders),
        prices_(borders_.size()),
        borders_of_(patches_.size()),
        border_toward_(patches_.size(), no_border) {
    for (std::uint32_t index = 0; index < borders_.size(); ++index) {
      borders_of_[borders_[index].a].push_back(index);
      borders_of_[borders_[index].b].push_back(index);
      offer(index);
    }
  }

  MergeTree merge_all() {
    MergeTree tree{patches_.size(), std::vector(patches_.size(), MergeTree::no_parent)};
    std::vector<std::uint32_t> nodes(patches_.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    while (!offers_.empty() && tree.costs.size() + 1 < tree.parts) {
      const auto [price, index] = offers_.top();
      offers_.pop();
      const Border border = borders_[index];
      if (border.length == 0 || price != prices_[index]) continue;
      const auto node = static_cast<std::uint32_t>(tree.parents.size());
      tree.parents[nodes[border.a]] = tree.parents[nodes[border.b]] = node;
      tree.parents.push_back(MergeTree::no_parent);
      tree.costs.push_back(price);
      nodes[border.a] = node;
      borders_[index].length = 0;
      join_patches(border);
      join_borders(border.a, border.b);
    }
    return tree;
  }

 private:
  static constexpr std::uint32_t no_border = UINT32_MAX;
  using Offer = std::pair<float, std::uint32_t>;

  void offer(std::uint32_t index) {
    const Border& border = borders_[index];
    prices_[index] = cost_(patches_[border.a], patches_[border.b], border, area_);
    offers_.emplace(prices_[index], index);
  }

  void join_patches(const Border& between) {
    PartSums& kept = patches_[between.a];
    const PartSums& gone = patches_[between.b];
    kept.area += gone.area;
    kept.perimeter += gone.perimeter - 2 * between.length;
    std::ranges::transform(kept.classes, gone.classes, kept.classes.begin(), std::plus{});
    std::ranges::transform(kept.colors, gone.colors, kept.colors.begin(), std::plus{});
  }

  // Leaves `kept` with one border for each neighbor of either patch. The others get length 0.
  void join_borders(std::uint32_t kept, std::uint32_t gone) {
    joined_.clear();
    for (const std::uint32_t side : {kept, gone}) {
      for (const std::uint32_t index : borders_of_[side]) {
        Border& border = borders_[index];
        if (border.length == 0) continue;
        const std::uint32_t neighbor = border.a == side ? border.b : border.a;
        if (const std::uint32_t twin = border_toward_[neighbor]; twin != no_border) {
          borders_[twin].length += std::exchange(border.length, 0);
          borders_[twin].strength += border.strength;
          continue;
        }
        border.a = kept;
        border.b = neighbor;
        border_toward_[neighbor] = joined_.emplace_back(index);
      }
    }
    for (const std::uint32_t index : joined_) {
      border_toward_[borders_[index].b] = no_border;
      offer(index);
    }
    borders_of_[kept].swap(joined_);
  }

  MergeCost cost_;
  float area_;
  std::vector<PartSums> patches_;
  std::vector<Border> borders_;
  // An offer at any other price than a border's latest is out of date.
  std::vector<float> prices_;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers_;
  std::vector<std::vector<std::uint32_t>> borders_of_;
  std::vector<std::uint32_t> border_toward_;
  std::vector<std::uint32_t> joined_;
};

}  // namespace

std::vector<std::uint32_t> MergeTree::regions_after(std::size_t merges) const {
  std::vector<std::uint32_t> regions(parts + merges);
  std::uint32_t count = 0;
  for (std::size_t node = regions.size(); node-- > 0;)
    regions[node] = parents[node] < regions.size() ? regions[parents[node]] : ++count;
  regions.resize(parts);
  return regions;
}

float contour_cost(const PartSums& a, const PartSums& b, const Border& border, float area) {
  constexpr float least = 1e-3F;
  const float unlikeness =
      std::max(histogram_distance(a, b),
               std::min(1.0F, std::sqrt(squared_color_gap(a, b)) / parameters.disjoint_color_gap));
  return parameters.size_power * math::log(size_share(a, b, area)) +
         parameters.histogram_power * math::log(least + unlikeness) +
         parameters.strength_power * math::log(least + border.strength / border.length) -
         parameters.contact_power * math::log(contact_share(a, b, border));
}

float variance_cost(const PartSums& a, const PartSums& b, const Border& border, float area) {
  constexpr float least_gap = 0.01F;
  return math::log(size_share(a, b, area) * (least_gap + squared_color_gap(a, b)) /
                   std::sqrt(contact_share(a, b, border)));
}

MergeTree merge_tree(const PartGraph& graph, MergeCost cost, float area) {
  return Merger(graph, cost, area).merge_all();
}

std::vector<float> average_over_cuts(const MergeTree& tree, const std::vector<PartSums>& parts,
                                     std::vector<float> totals) {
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
  const float finest = std::min(parameters.finest_cut, static_cast<float>(tree.parts));
  for (std::size_t node = tree.parts; node < nodes; ++node) {
    const auto regions = static_cast<float>(2 * tree.parts - node - 1);
    if (regions <= parameters.coarsest_cut) {
      births[node] = 1;
    } else if (regions < finest) {
      births[node] = rough_log(finest / regions) / rough_log(finest / parameters.coarsest_cut);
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

}  // namespace isopleth::merging
