#pragma once

// The arithmetic of Gaussian mixtures.
//
// A class's cost, -log(weight * density), is a quadratic in a pixel's features. So it is a dot
// product with their terms (1, each feature, each product of two), and the weighted sums of those
// same terms are all that a class's new mean and covariance need.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "isopleth/model.hpp"
#include "summary/points.hpp"

namespace isopleth {

inline constexpr std::size_t max_mixture_axes = 8;
/// Kernels take this many points at a time, each term in a row of its own.
inline constexpr std::size_t mixture_block = 32;

constexpr std::size_t term_count(std::size_t features) {
  return (features + 1) * (features + 2) / 2;
}

/// Weighted points in feature space, as terms. Weights are shares that add up to 1.
class TermTable {
 public:
  TermTable() = default;
  explicit TermTable(const Points& features);
  /// One row for each group of points, with the means of their terms, so no variance is lost.
  /// `groups` has the row of each point from `first` on.
  TermTable(const Points& features, std::span<const std::uint32_t> groups, std::size_t count,
            std::size_t first = 0);

  std::size_t features() const { return features_; }
  std::size_t size() const { return size_; }
  std::size_t blocks() const { return weights_.size() / mixture_block; }
  const double* weights(std::size_t block) const { return &weights_[block * mixture_block]; }
  const double* terms(std::size_t block) const {
    return &terms_[block * mixture_block * term_count(features_)];
  }
  double weight(std::size_t row) const { return weights_[row]; }
  double term(std::size_t row, std::size_t index) const {
    return terms(row / mixture_block)[index * mixture_block + row % mixture_block];
  }

 private:
  std::size_t features_ = 0;
  std::size_t size_ = 0;
  std::vector<double> weights_;
  std::vector<double> terms_;
};

/// For each class in turn, the factors of the terms in its cost, without the constant that all
/// Gaussians share. Empty if a covariance is not positive definite.
std::vector<double> cost_factors(const Mixture& mixture);

/// What the E step of expectation-maximization gives. Each value is a mean over the weight.
struct Expectation {
  /// For each class in turn, the sum of each term times the posterior.
  std::vector<double> moments;
  double log_likelihood = 0;
  /// Of the posteriors: 0 where no point is in doubt.
  double entropy = 0;
};

/// `posteriors`, unless null, gets those of each class in turn, in rows of whole blocks.
Expectation expect(const TermTable& table, std::span<const double> factors,
                   std::vector<double>* posteriors = nullptr);

/// What keeps covariances from collapsing.
struct Regularization {
  /// Each covariance moves this share of the way to the mean of all.
  double shrinkage = 0;
  /// Added to each feature's variance.
  double floor = 0;
};

/// The M step: sets the weights, means and covariances.
void maximize(std::span<const double> moments, const Regularization& regularization,
              Mixture& mixture);

/// Pixels' features, with their weights.
Points features_of(const Points& pixels, const Mixture& mixture);

/// A valid mixture, ready for pixels. These have their channels side by side, and each result is
/// the same on every instruction set.
class MixtureCosts {
 public:
  explicit MixtureCosts(const Mixture& mixture)
      : mixture_(mixture), factors_(cost_factors(mixture)) {}

  /// For each pixel in turn, its cost in each class.
  void costs(const double* pixels, std::size_t count, double* out) const;
  /// Likewise its posteriors.
  void posteriors(const double* pixels, std::size_t count, double* out) const;
  /// From 1: the class of least cost, and the first of equal ones.
  void labels(const double* pixels, std::size_t count, std::int32_t* out) const;

 private:
  void by_class(const double* pixels, std::size_t count, bool as_posteriors, double* out) const;

  Mixture mixture_;
  std::vector<double> factors_;
};

}  // namespace isopleth
