#pragma once

#include "extract/box_view.hpp"
#include "regions/part_graph.hpp"

namespace isopleth {

/// Where a part lies in the box.
struct PartPlace {
  float inside = 0;
  /// Means over the pixels inside.
  float remoteness = 0;
  float lightness = 0;
};

std::vector<PartPlace> part_places(const BoxView& view, const PartGraph& graph,
                                   const Grid<float>& coarse_lightness);

/// From 0 if the middle of the box has one lightness, to 1 if it has many.
float variety_of(const std::vector<PartPlace>& places);

}  // namespace isopleth
