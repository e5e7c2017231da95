#pragma once

// Whether the images of a study are on one scale.

#include <vector>

#include "estimate/lattice.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// For each channel. A channel without spread has a deviation of 1.
struct ZScale {
  std::vector<double> means;
  std::vector<double> deviations;
};

/// The order of the points does not change it. Empty if there are none.
ZScale z_scale_of(const Points& points);

/// Evenly spaced quantiles of the pixels' means over their channels; empty for too few pixels.
std::vector<double> intensity_profile(const LatticeSample& sample);

/// The images whose intensities are like those of a typical one but for a gain or an offset.
/// With `mixed_types`, a far greater or smaller spread is enough.
std::vector<std::size_t> mismatched_images(const std::vector<std::vector<double>>& profiles,
                                           bool mixed_types);

}  // namespace isopleth
