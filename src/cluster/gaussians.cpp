#include "cluster/gaussians.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "image/math.hpp"
#include "image/tile.hpp"

namespace isopleth {
namespace {

using SmallMatrix = std::array<std::array<double, max_mixture_axes>, max_mixture_axes>;

// The inverse of the lower Cholesky factor, which turns a class into a unit sphere.
bool whitening_of(const std::vector<double>& covariance, std::size_t size, SmallMatrix& inverse) {
  SmallMatrix lower;
  for (std::size_t a = 0; a < size; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      double rest = covariance[a * size + b];
      for (std::size_t c = 0; c < b; ++c) rest -= lower[a][c] * lower[b][c];
      if (b < a) {
        lower[a][b] = rest * inverse[b][b];
      } else if (rest > 0) {
        inverse[a][a] = 1 / std::sqrt(rest);
      } else {
        return false;
      }
    }
    for (std::size_t b = 0; b < a; ++b) {
      double sum = 0;
      for (std::size_t c = b; c < a; ++c) sum += lower[a][c] * inverse[c][b];
      inverse[a][b] = -sum * inverse[a][a];
    }
  }
  return true;
}

std::vector<std::uint32_t> each_alone(std::size_t count) {
  std::vector<std::uint32_t> groups(count);
  std::iota(groups.begin(), groups.end(), 0);
  return groups;
}

}  // namespace

TermTable::TermTable(const Points& features)
    : TermTable(features, each_alone(features.size()), features.size()) {}

TermTable::TermTable(const Points& features, std::span<const std::uint32_t> groups,
                     std::size_t count, std::size_t first)
    : features_(features.channels),
      size_(count),
      weights_(divide_up(count, mixture_block) * mixture_block),
      terms_(weights_.size() * term_count(features_)) {
  const auto first_term = [&](std::size_t row) {
    return &terms_[row / mixture_block * mixture_block * term_count(features_) +
                   row % mixture_block];
  };
  const double* weights = &features.weights[first];
  for (std::size_t i = 0; i < groups.size(); ++i) weights_[groups[i]] += weights[i];
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (weights[i] == 0) continue;
    const double share = weights[i] / weights_[groups[i]];
    const std::span<const double> point = features[first + i];
    double* term = first_term(groups[i]);
    *term = 1;
    for (const double value : point) *(term += mixture_block) += share * value;
    for (std::size_t a = 0; a < features_; ++a) {
      for (std::size_t b = 0; b <= a; ++b) *(term += mixture_block) += share * point[a] * point[b];
    }
  }
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  for (double& weight : weights_) weight /= total;
}

std::vector<double> cost_factors(const Mixture& mixture) {
  const std::size_t size = mixture.axes.size();
  std::vector<double> factors(mixture.weights.size() * term_count(size));
  for (std::size_t j = 0; j < mixture.weights.size(); ++j) {
    SmallMatrix whitening;
    if (!whitening_of(mixture.covariances[j], size, whitening)) return {};
    double* constant = &factors[j * term_count(size)];
    *constant = -math::log(mixture.weights[j]);
    for (std::size_t row = 0; row < size; ++row) {
      const auto& along = whitening[row];
      const double mean =
          std::inner_product(along.begin(), along.begin() + row + 1, mixture.means[j].begin(), 0.0);
      *constant += mean * mean / 2 - math::log(along[row]);
      double* product = constant + 1 + size;
      for (std::size_t a = 0; a <= row; ++a) {
        constant[1 + a] -= mean * along[a];
        for (std::size_t b = 0; b <= a; ++b) *product++ += along[a] * along[b] * (a == b ? 0.5 : 1);
      }
    }
  }
  return factors;
}

void maximize(std::span<const double> moments, const Regularization& regularization,
              Mixture& mixture) {
  // Rounding leaves less than this share of a mean square in a variance.
  constexpr double rounding = 1e-12;
  constexpr double least_variance = 1e-100;
  const std::size_t size = mixture.axes.size();
  const std::size_t k = moments.size() / term_count(size);
  mixture.weights.resize(k);
  mixture.means.resize(k, std::vector<double>(size));
  mixture.covariances.resize(k, std::vector<double>(size * size));
  std::array<double, max_mixture_axes * max_mixture_axes> pooled{};
  for (std::size_t j = 0; j < k; ++j) {
    const double* sum = &moments[j * term_count(size)];
    const double weight = mixture.weights[j] = std::max(*sum++, DBL_MIN);
    std::vector<double>& mean = mixture.means[j];
    std::vector<double>& covariance = mixture.covariances[j];
    for (double& value : mean) value = *sum++ / weight;
    for (std::size_t a = 0; a < size; ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        const double product = *sum++ / weight;
        const double least = a == b ? rounding * product + least_variance : 0;
        covariance[a * size + b] = covariance[b * size + a] = product - mean[a] * mean[b] + least;
      }
    }
    for (std::size_t i = 0; i < size * size; ++i) pooled[i] += weight * covariance[i];
  }
  for (std::vector<double>& covariance : mixture.covariances) {
    for (std::size_t i = 0; i < size * size; ++i) {
      covariance[i] =
          (1 - regularization.shrinkage) * covariance[i] + regularization.shrinkage * pooled[i];
    }
    for (std::size_t a = 0; a < size; ++a) covariance[a * size + a] += regularization.floor;
  }
}

}  // namespace isopleth
