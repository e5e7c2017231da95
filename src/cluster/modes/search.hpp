#pragma once

#include <optional>
#include <vector>

#include "cluster/gaussians.hpp"
#include "summary/neighborhood.hpp"

namespace isopleth::modes {

/// The cells cannot stand for more classes.
inline constexpr std::size_t most_searched_classes = 24;

/// Gaussian mixtures of one class, two and so on for a sample of an image, and the choice among
/// them.
///
/// A pixel's partner is another a few pixels away, which shows whether classes lie in patches. A
/// cell is a small cluster of like pixels, which the fits take in their place.
class MixtureSearch {
 public:
  /// At least one pixel. Their values are known no closer than `step`.
  MixtureSearch(std::span<const Neighborhood> pixels, double step);

  struct Choice {
    std::size_t k = 1;
    std::optional<int> runner_up;
    /// One class would explain the values better, but the image is more than noise.
    bool gradual = false;
  };
  Choice choose();

  struct Result {
    Mixture mixture;
    /// The values are such a mixture, so it has the greatest likelihood, and is not regularized.
    bool exact = false;
  };
  /// With `k` classes, or as many as the sample allows.
  Result fit(std::size_t k);

  /// The sampled pixels, as they are.
  const Points& values() const { return values_; }

 private:
  struct Score {
    double gain = 0;
    /// The greatest share of a class that is in doubt.
    double doubt = 0;
    /// For each class, from 0 to 1: how far it stands apart and lies in patches.
    std::vector<double> distinctness;
  };

  void measure_structure(const Points& own, const Points& means, const Points& partners,
                         std::span<const Neighborhood> pixels);
  void gather_cells();
  void grow_to(std::size_t k);
  Mixture from_kmeans(std::size_t k) const;
  void improve(Mixture& mixture, const TermTable& table) const;
  void refine(Mixture& mixture) const;
  std::vector<std::size_t> cell_labels(const Mixture& mixture, std::vector<double>& doubts) const;
  Score score(const Mixture& mixture) const;
  bool add_distinct_phase(std::size_t k);
  double residual_correlation(const Mixture& mixture) const;

  Points values_;
  /// The features of the denoised pixels, and then those of their partners.
  Points features_;
  /// The cell of each of those.
  std::vector<std::uint32_t> cell_of_;
  /// The pixels that have a partner.
  std::vector<std::uint32_t> paired_;
  /// The cells: without noise and edges, as the pixels are, and as points for k-means.
  TermTable denoised_;
  TermTable raw_;
  Points cell_means_;
  std::vector<Centers> starts_;

  /// How much neighbors differ, and pixels a few apart, as shares of the variance.
  double near_ = 1;
  double far_ = 1;
  /// How much more pixels four apart differ than neighbors, away from strong edges.
  double far_ratio_ = 1;
  /// The variances that a class has at least.
  double rounding_ = 0;
  double floor_ = 0;
  /// Of one class, two and so on.
  std::vector<Mixture> mixtures_;
};

}  // namespace isopleth::modes
