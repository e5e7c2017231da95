#pragma once

// The steps of `evaluate`.

#include <optional>
#include <span>

#include "grid/grid.hpp"
#include "measure/contingency.hpp"

namespace isopleth {

/// The scores that need only the labels: `pixels`, `k` and `entropy`.
Evaluation score_shares(const Contingency& table);

/// Those, and all that need a truth. `table` holds the overlaps of `pair`.
Evaluation score_against_truth(const MapPair& pair, Contingency table,
                               const EvaluateOptions& options);

/// Sets `hausdorff`, `hd95` and `surface_dice`. The images number the classes from 1.
void score_boundaries(const PaintedPair& painted, const EvaluateOptions& options,
                      std::span<ClassScores> classes);

/// The scores that need no truth. `maps` are the labels and then the truths; a pixel counts if
/// none of them ignores it or leaves it out.
Evaluation score_against_image(const ImageView& image, std::span<const LabelMap* const> maps,
                               const Execution& execution);

/// If smooth resizing or anti-aliasing has put values between the map's classes on their edges,
/// the map with the nearest class in their place. `values` are its side of a contingency table.
std::optional<Image> without_soft_edges(const LabelMap& map,
                                        std::span<const Contingency::Class> values,
                                        const Execution& execution);

}  // namespace isopleth
