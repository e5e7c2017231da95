#pragma once

#include "cluster/modes/survey.hpp"

namespace isopleth::modes {

/// Whether pixels a few apart differ nearly as much as any two of `pixels`, or differ only by
/// noise, on lighting that is not much more uneven than that.
bool varies_like_noise(const Points& values, const std::vector<Neighborhood>& pixels,
                       const Survey& survey);

/// The classes of an image whose sampled `values` show only noise: one, or two if `points` has a
/// group far outside it, which may be too small for the sample.
Clustering noise_and_outliers(const Points& points, const Points& values, double step);

}  // namespace isopleth::modes
