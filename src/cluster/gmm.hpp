#pragma once

#include "cluster/clustering.hpp"
#include "cluster/gaussians.hpp"

namespace isopleth {

/// A Gaussian mixture of `settings.k` classes by expectation-maximization, from `starts` or,
/// without them, from k-means.
Clustering solve_gmm(const Points& points, const Centers& starts, const FitSettings& settings);

/// A mixture without classes yet. Its features are the channels in `units`, or their leading
/// principal components if there are more than `most_axes`.
Mixture feature_space(const Points& points, std::span<const double> units, std::size_t most_axes);

/// The classes that a mixture makes of the points. One channel gets thresholds, at which each
/// class gives way to the next. Classes that no point falls in are dropped.
Clustering mixture_classes(const Points& points, Mixture mixture);

/// Gives a mixture equal spheres, whose classes are those of the nearest center.
void set_spheres(Mixture& mixture, const Centers& centers, double variance);

/// These classes of a mixture, in this order.
Mixture select_classes(const Mixture& mixture, std::span<const std::size_t> chosen);

/// For one channel, a mixture that stays near k-means: a few steps, with covariances that are drawn
/// toward each other. Run to its end, a mixture spends a class on a tissue's narrow peak or on the
/// mixed pixels at its edge. A few far values, such as bright vessels, take no class that the
/// others need.
Clustering solve_steady_gmm(const Points& points, const FitSettings& settings);

}  // namespace isopleth
