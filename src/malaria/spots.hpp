#pragma once

// Small things inside one cell, on grids at the detail radius.

#include "malaria/colors.hpp"

namespace isopleth::smear {

/// The strength of dots of a chromatin's size in `zone`, and 0 elsewhere. Only what exceeds the
/// cell's own level counts, so neither its rim nor its pale middle does.
Grid<float> dots_of(const Grid<float>& plane, const Mask& cell, const Mask& zone);

/// From 0 to 1, for the dot at this index. Dirt takes blue as it takes green, and platelets and
/// lumps of stain are wider than chromatin.
float likeness_to_chromatin(const Colors& absorbed, std::int64_t place);

/// The plane in `zone` without the cell's own relief, whose pale middle bends as a speck does.
Grid<float> fine_detail(const Grid<float>& plane, const Mask& zone);

/// The strength of the smallest peaks.
Grid<float> specks_of(const Grid<float>& detail);

}  // namespace isopleth::smear
