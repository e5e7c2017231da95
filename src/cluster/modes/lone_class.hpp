#pragma once

#include "cluster/modes/survey.hpp"

namespace isopleth::modes {

/// Whether pixels a few apart differ nearly as much as any two of `pixels`.
bool varies_like_noise(const Points& values, const std::vector<Neighborhood>& pixels, double step);

/// The classes of an image whose sampled `values` show only noise: one, or two if `points` has a
/// group far outside it, which may be too small for the sample.
Clustering noise_and_outliers(const Points& points, const Points& values, double step);

}  // namespace isopleth::modes
