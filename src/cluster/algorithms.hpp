#pragma once

// The starts and solvers of the method table.

#include <array>
#include <span>

#include "cluster/clustering.hpp"
#include "summary/points.hpp"

namespace isopleth {

/// The k centers with the lowest sum of squared errors: the optimum for one channel, the best of a
/// search for several. Reads `k`; ignores `starts` and `seed`.
Clustering solve_kmeans(const Points& points, const Centers& starts, const FitSettings& settings);

/// The centers of `solve_kmeans`, as the start of another solver.
Centers kmeans_start(const Points& points, const FitSettings& settings);

/// Lloyd's iteration from `starts` until no label changes. A class that falls empty restarts at
/// the value farthest from its center, so all classes hold points unless the points are too few.
Clustering solve_lloyd(const Points& points, const Centers& starts, const FitSettings& settings);

/// Bezdek's fuzzy c-means from `starts`, until the centers rest. Reads `fuzziness`, above 1.
Clustering solve_fcm(const Points& points, const Centers& starts, const FitSettings& settings);

/// Writes the share of `value` in each center's class to `memberships`; they add up to 1.
/// A value on a center belongs to it alone.
void fuzzy_memberships(std::span<const double> value, const Centers& centers, double fuzziness,
                       std::span<double> memberships);

/// Zhang and Chen (2003): fuzzy c-means with a Gaussian kernel's distance, from `starts`.
Clustering solve_kfcm(const Points& points, const Centers& starts, const FitSettings& settings);
void kernel_memberships(std::span<const double> value, const Centers& centers, double width,
                        double fuzziness, std::span<double> memberships);

/// Krishnapuram and Keller (1993): possibilistic c-means, after fuzzy c-means from `starts`.
Clustering solve_pcm(const Points& points, const Centers& starts, const FitSettings& settings);
void typicalities(std::span<const double> value, const Centers& centers,
                  std::span<const double> radii, double fuzziness, std::span<double> memberships);

/// Zhang's k-harmonic means (2000), from `starts`.
Clustering solve_khm(const Points& points, const Centers& starts, const FitSettings& settings);

/// Comaniciu and Meer (2002): the peaks of density under a flat window. Reads `bandwidth`, and
/// finds k itself. Ignores `starts`.
Clustering solve_meanshift(const Points& points, const Centers& starts,
                           const FitSettings& settings);

/// The k real values with the lowest sum of distances: the optimum for one channel and for few
/// points, the result of a swap search otherwise. k is the number of `starts`, or if there are
/// none, `settings.k`. Centers are taken from `points.members` unless that is empty.
Clustering solve_kmedoids(const Points& points, const Centers& starts, const FitSettings& settings);

/// k random pixels of distinct values. Reads `k` and `seed`.
Centers random_start(const Points& points, const FitSettings& settings);

/// Arthur and Vassilvitskii (2007): each start is a pixel, drawn by its squared distance from the
/// starts so far. Reads `k` and `seed`.
Centers kmeanspp_start(const Points& points, const FitSettings& settings);

/// Chiu (1994): the densest value, then the densest once its surroundings are subtracted, and so
/// on. Finds k unless it is given. The starts come strongest first.
Centers subtractive_start(const Points& points, const FitSettings& settings);

/// The 8-bit histogram that the papers' methods are defined on.
struct GrayLevels {
  static constexpr int size = 256;

  std::array<double, size> counts{};
  double offset = 0;
  double step = 1;
  /// The value of level 255, without the rounding of `offset + step * 255`.
  double top = size - 1;

  /// The way back to the points' scale.
  double value_of(double level) const;
  /// The mean count of the levels that occur.
  double mean_count() const;
};

/// Whole numbers within 0..255 are their own levels; other one-channel points are mapped from
/// min..max onto 0..255 and rounded half up.
GrayLevels gray_levels(const Points& points);

/// Adaptive k-means as in Debelee et al. (2019): peels classes off the histogram, and finds k
/// itself. One channel. Ignores `starts`.
Clustering solve_akm(const Points& points, const Centers& starts, const FitSettings& settings);

/// The side of the box filter that `makm` applies before it peels; at least 1.
int makm_window(const Points& points);

/// A reconstruction of Küçükkülahlı et al. (2016): histogram peaks that stand well above their
/// pits, one for each group of neighbors. One channel. Finds k unless it is given.
Centers hbk_start(const Points& points, const FitSettings& settings);

/// Khan et al. (2017): the gray levels that are frequent and the most frequent in their window.
/// One channel. Reads `alpha`, and finds k itself.
Centers ikm_start(const Points& points, const FitSettings& settings);

}  // namespace isopleth
