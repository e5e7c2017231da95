#pragma once

#include "grid/runs.hpp"

namespace isopleth {

/// Each run's part of its object's perimeter, as scikit-image's `regionprops` has it: the length of
/// a path through the centers of the object's outermost pixels (Benkrid and Crookes, 2000).
/// `labels` are the painted runs of a 2-D image.
Grid<double> run_perimeters(const Runs& runs, PixelType type, const void* labels,
                            const PerAxis& spacing, const Execution& execution);

/// Each run's part of its object's surface in a volume: two thirds of the area of the exposed voxel
/// faces. That is right for a ball, and on average over the ways to turn any other shape.
Grid<double> run_surfaces(const Runs& runs, const PerAxis& spacing);

}  // namespace isopleth
