#pragma once

#include <span>

#include "isopleth/model.hpp"
#include "segment/tissue/stencil.hpp"

namespace isopleth {

/// Lets the pixels of one frame take a neighbor's class where their values leave doubt.
///
/// A pixel's cost in a class is its squared distance from the center, plus the class's penalty,
/// less `pull` times the share of its neighbors in that class. No class loses its last pixels.
void apply_potts_prior(const TileSource& values, std::int64_t frame, const Model::Classes& classes,
                       double pull, std::span<const Neighbor> stencil, Image& labels,
                       const Execution& execution = {});

}  // namespace isopleth
