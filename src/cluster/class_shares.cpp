#include "cluster/class_shares.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/clustering.hpp"

namespace isopleth {
namespace {

// Run to its end, the mixture would spend a class on a spike or a tail.
constexpr int mixture_steps = 6;
// More classes than this are steps of a scale, and no kinds of matter.
constexpr std::size_t most_mixture_classes = 16;

struct SharedSpread {
  Clustering classes;
  /// Twice the variance along one channel; 0 gives each point to its nearest class alone.
  double temperature = 0;
};

void find_responsibilities(const SharedSpread& mixture, std::span<const double> point,
                           std::vector<double>& shares) {
  for (std::size_t j = 0; j < shares.size(); ++j)
    shares[j] = squared_gap(point, mixture.classes.centers[j]) + mixture.classes.penalties[j];
  const double least = std::ranges::min(shares);
  for (double& share : shares)
    share = share == least ? 1 : std::exp((least - share) / mixture.temperature);
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= sum;
}

SharedSpread next_mixture(const SharedSpread& mixture, const Points& points) {
  const Centers& centers = mixture.classes.centers;
  const std::size_t channels = points.channels;
  Centers steps(centers.size(), std::vector<double>(channels));
  std::vector<double> sizes(centers.size());
  std::vector<double> shares(centers.size());
  double squares = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    find_responsibilities(mixture, points[i], shares);
    for (std::size_t j = 0; j < centers.size(); ++j) {
      const double weight = shares[j] * points.weights[i];
      sizes[j] += weight;
      squares += weight * squared_gap(points[i], centers[j]);
      for (std::size_t c = 0; c < channels; ++c)
        steps[j][c] += weight * (points[i][c] - centers[j][c]);
    }
  }
  const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  SharedSpread next{{centers}, 2 * squares / total / points.channels};
  for (std::size_t j = 0; j < centers.size(); ++j) {
    for (std::size_t c = 0; c < channels; ++c) next.classes.centers[j][c] += steps[j][c] / sizes[j];
    next.classes.penalties.push_back(next.temperature * std::log(total / sizes[j]));
  }
  return next;
}

// Also false for numbers that are not finite.
bool keeps_every_center(const Clustering& classes) {
  for (std::size_t i = 0; i < classes.centers.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double gap = squared_gap(classes.centers[i], classes.centers[j]);
      if (!(std::abs(classes.penalties[i] - classes.penalties[j]) < gap)) return false;
    }
  }
  return true;
}

}  // namespace

Clustering weigh_class_shares(const Points& points, const Centers& centers) {
  if (centers.size() < 2 || centers.size() > most_mixture_classes) return {centers};
  SharedSpread mixture{{.centers = centers, .penalties = std::vector<double>(centers.size())}};
  for (int step = 0; step < mixture_steps; ++step) {
    SharedSpread next = next_mixture(mixture, points);
    if (!keeps_every_center(next.classes)) break;
    mixture = std::move(next);
  }
  if (mixture.temperature == 0) return {centers};
  Clustering& classes = mixture.classes;
  if (points.channels > 1) return classes;
  for (std::size_t j = 1; j < centers.size(); ++j) {
    const double low = classes.centers[j - 1][0];
    const double high = classes.centers[j][0];
    const double shift = (classes.penalties[j] - classes.penalties[j - 1]) / (2 * (high - low));
    classes.thresholds.push_back(std::midpoint(low, high) + shift);
  }
  classes.penalties.clear();
  return classes;
}

}  // namespace isopleth
