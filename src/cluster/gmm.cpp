#include "cluster/gmm.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "cluster/algorithms.hpp"
#include "cluster/clustering.hpp"
#include "estimate/statistics.hpp"
#include "image/math.hpp"

namespace isopleth {
namespace {

// The iteration ends when the mean log-likelihood gains less than this.
constexpr double gmm_tolerance = 1e-5;
constexpr int most_gmm_iterations = 300;
// Of the start's variance within classes. It keeps a class of one value from a density without end.
constexpr double gmm_floor_share = 1e-4;

double finite_gap(double value, double origin) {
  return std::clamp(value - origin, -DBL_MAX, DBL_MAX);
}

// A median, so that an outlier costs the other values no digits.
std::vector<double> middle_of(const Points& points) {
  const std::size_t stride = points.size() / 256 + 1;
  std::vector<double> middle;
  for (int c = 0; c < points.channels; ++c) {
    std::vector<double> values;
    for (std::size_t i = 0; i < points.size(); i += stride) values.push_back(points[i][c]);
    middle.push_back(median(std::move(values)));
  }
  return middle;
}

// Each channel's mean distance from its middle.
std::vector<double> channel_spreads(const Points& points) {
  const std::vector<double> middle = middle_of(points);
  const double total = points.total_weight();
  std::vector<double> spreads(points.channels);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double share = points.weights[i] / total;
    for (int c = 0; c < points.channels; ++c)
      spreads[c] += share * std::abs(finite_gap(points[i][c], middle[c]));
  }
  return spreads;
}

// Enough of the points for their principal axes, less the origin and scaled.
Points scaled_subset(const Points& points, const std::vector<double>& origin,
                     const std::vector<double>& scales) {
  const std::size_t stride = points.size() / 2048 + 1;
  Points subset = no_points(points.channels);
  for (std::size_t i = 0; i < points.size(); i += stride) {
    subset.weights.push_back(points.weights[i]);
    for (std::size_t c = 0; c < origin.size(); ++c)
      subset.values.push_back(finite_gap(points[i][c], origin[c]) * scales[c]);
  }
  return subset;
}

// Where the lower class gives way to the upper one; not finite if it never does.
double crossing(const double* lower, const double* upper) {
  const double a = lower[2] - upper[2];
  const double b = lower[1] - upper[1];
  const double c = lower[0] - upper[0];
  const double root = std::sqrt(b * b - 4 * a * c);
  return b > 0 ? -2 * c / (b + root) : (root - b) / (2 * a);
}

Clustering classes_on_line(const Points& points, const Mixture& mixture) {
  std::vector<std::size_t> order(mixture.weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t j) { return mixture.means[j][0]; });
  const std::vector<double> factors = cost_factors(mixture);
  const auto value_at = [&](double feature) {
    return mixture.origin[0] + feature / mixture.axes[0][0];
  };
  Clustering classes;
  auto first = points.values.begin();
  for (std::size_t j = 0; j < order.size();) {
    double threshold = HUGE_VAL;
    std::size_t dropped = j;
    if (j + 1 < order.size()) {
      threshold = value_at(crossing(&factors[3 * order[j]], &factors[3 * order[j + 1]]));
      if (std::isnan(threshold) && mixture.weights[order[j]] > mixture.weights[order[j + 1]])
        dropped = j + 1;
    }
    const auto last = std::upper_bound(first, points.values.end(), threshold);
    if (std::isnan(threshold) || last == first) {
      order.erase(order.begin() + static_cast<std::ptrdiff_t>(dropped));
      classes.thresholds.clear();
      first = points.values.begin();
      j = 0;
      continue;
    }
    if (++j < order.size()) classes.thresholds.push_back(threshold);
    first = last;
  }
  for (const std::size_t j : order) classes.centers.push_back({value_at(mixture.means[j][0])});
  classes.mixture = select_classes(mixture, order);
  return classes;
}

// For one feature, about the nearest center.
double variance_around(const Points& features, const Centers& centers) {
  double sum = 0;
  double weight = 0;
  for (std::size_t i = 0; i < features.size(); ++i) {
    double least = HUGE_VAL;
    for (const auto& center : centers) least = std::min(least, squared_gap(features[i], center));
    sum += features.weights[i] * least;
    weight += features.weights[i];
  }
  return std::max(sum / weight / features.channels, 1e-100);
}

Centers start_features(const Points& features, const Centers& starts, const Mixture& space,
                       const FitSettings& settings) {
  if (starts.empty()) return kmeans_start(features, settings);
  Points given = no_points(static_cast<int>(space.origin.size()));
  for (const std::vector<double>& start : starts) append_point(given, start);
  return as_centers(features_of(given, space));
}

struct EmSchedule {
  /// Tried in turn, until every class has pixels.
  std::vector<double> shrinkages;
  /// The power of the posteriors.
  double sharpness = 1;
  int most_iterations = 0;
};

Clustering fit_gaussians(const Points& points, const Centers& starts, const EmSchedule& schedule,
                         const FitSettings& settings) {
  Mixture spheres = feature_space(points, channel_spreads(points), max_mixture_axes);
  const Points features = features_of(points, spheres);
  const Centers centers = start_features(features, starts, spheres, settings);
  const double variance = variance_around(features, centers);
  const TermTable table(features);
  // Narrow spheres give each point wholly to its nearest center.
  set_spheres(spheres, centers, gmm_floor_share * variance);
  const Expectation nearest = expect(table, cost_factors(spheres));
  Effort effort(settings.execution);

  // A class that another one covers has no pixels. More alike shapes leave it some.
  for (const double shrinkage : schedule.shrinkages) {
    Mixture mixture = spheres;
    Expectation state = nearest;
    int iterations = 0;
    for (double before = -HUGE_VAL; iterations < schedule.most_iterations;) {
      maximize(state.moments, {shrinkage, gmm_floor_share * variance}, mixture);
      std::vector<double> factors = cost_factors(mixture);
      if (factors.empty()) break;
      for (double& factor : factors) factor *= schedule.sharpness;
      state = expect(table, factors);
      effort.add(static_cast<double>(table.size() * factors.size()));
      ++iterations;
      if (std::abs(state.log_likelihood - before) < gmm_tolerance) break;
      before = state.log_likelihood;
    }
    if (cost_factors(mixture).empty()) continue;
    Clustering classes = mixture_classes(points, std::move(mixture));
    classes.iterations = iterations;
    if (classes.centers.size() == centers.size()) return classes;
  }
  if (!starts.empty()) return fit_gaussians(points, {}, schedule, settings);
  set_spheres(spheres, centers, variance);
  return mixture_classes(points, std::move(spheres));
}

/// The classes of k-means, as a hard classification with one variance.
struct Partition {
  Centers centers;
  std::vector<std::size_t> classes;
  std::vector<double> shares;
  double log_likelihood = 0;

  Partition(const Points& features, int k, FitSettings settings) {
    settings.k = k;
    centers = kmeans_start(features, settings);
    shares.resize(centers.size());
    const double total = features.total_weight();
    for (std::size_t i = 0; i < features.size(); ++i) {
      classes.push_back(nearest_index(centers, features[i]));
      shares[classes.back()] += features.weights[i] / total;
    }
    log_likelihood = -math::log(variance_around(features, centers)) / 2;
    for (const double share : shares) log_likelihood += share > 0 ? share * math::log(share) : 0;
  }
};

// Without the few far values that take classes which the others have a use for. They keep a class
// if the others would only be cut through a peak, which costs likelihood.
Points without_outliers(const Points& points, const FitSettings& settings) {
  constexpr double outlier_share = 0.02;
  constexpr double outlier_deviations = 4;
  constexpr double tolerated_loss = 0.04;
  constexpr int most_rounds = 4;
  const Mixture space = feature_space(points, channel_spreads(points), max_mixture_axes);
  const int k = *settings.k;
  Points rest = points;
  int needed = k;
  for (int round = 0; round < most_rounds && std::ssize(rest.weights) > k; ++round) {
    const Points features = features_of(rest, space);
    const Partition partition(features, k, settings);
    const auto is_small = [&](std::size_t j) { return partition.shares[j] < outlier_share; };
    Points bulk = no_points(features.channels);
    for (std::size_t i = 0; i < rest.size(); ++i) {
      if (!is_small(partition.classes[i])) append_point(bulk, features[i], rest.weights[i]);
    }
    if (bulk.size() == 0) break;
    const Centers mean = Partition(bulk, 1, settings).centers;
    const double reach = outlier_deviations * outlier_deviations * variance_around(bulk, mean);
    std::vector<bool> far;
    for (const std::vector<double>& center : partition.centers)
      far.push_back(is_small(far.size()) && squared_gap(center, mean[0]) > reach);
    const auto lost = static_cast<int>(std::ranges::count(far, true));
    if (round == 0) needed = k - lost;
    if (needed == k) break;
    if (lost == 0) {
      const double gain =
          partition.log_likelihood - Partition(features, needed, settings).log_likelihood;
      return gain > -tolerated_loss * (k - needed) ? rest : points;
    }
    Points kept = no_points(points.channels);
    for (std::size_t i = 0; i < rest.size(); ++i) {
      if (!far[partition.classes[i]]) append_point(kept, rest[i], rest.weights[i]);
    }
    rest = std::move(kept);
  }
  return points;
}

}  // namespace

Mixture feature_space(const Points& points, std::span<const double> units, std::size_t most_axes) {
  Mixture space{middle_of(points)};
  std::vector<double> scales;
  for (const double unit : units) scales.push_back(unit > 0 ? std::min(1 / unit, 1e300) : 1);
  if (scales.size() > most_axes) {
    space.axes =
        principal_axes(scaled_subset(points, space.origin, scales), static_cast<int>(most_axes))
            .axes;
  } else {
    space.axes.assign(scales.size(), std::vector<double>(scales.size()));
    for (std::size_t c = 0; c < scales.size(); ++c) space.axes[c][c] = 1;
  }
  for (std::vector<double>& axis : space.axes)
    std::ranges::transform(axis, scales, axis.begin(), std::multiplies());
  return space;
}

void set_spheres(Mixture& mixture, const Centers& centers, double variance) {
  const std::size_t size = mixture.axes.size();
  std::vector<double> covariance(size * size);
  for (std::size_t a = 0; a < size; ++a) covariance[a * size + a] = variance;
  mixture.weights.assign(centers.size(), 1.0 / static_cast<double>(centers.size()));
  mixture.means = centers;
  mixture.covariances.assign(centers.size(), covariance);
}

Mixture select_classes(const Mixture& mixture, std::span<const std::size_t> chosen) {
  Mixture selected{mixture.origin, mixture.axes};
  for (const std::size_t j : chosen) {
    selected.weights.push_back(mixture.weights[j]);
    selected.means.push_back(mixture.means[j]);
    selected.covariances.push_back(mixture.covariances[j]);
  }
  return selected;
}

Clustering mixture_classes(const Points& points, Mixture mixture) {
  if (points.channels == 1) return classes_on_line(points, mixture);
  const std::size_t k = mixture.weights.size();
  const std::size_t channels = points.channels;
  const MixtureCosts costs(mixture);
  const double total = points.total_weight();
  // Posteriors below this are 0 but for the kernel's limit, which a far outlier would outweigh.
  constexpr double least_posterior = 1e-9;
  constexpr std::size_t batch = 8 * mixture_block;
  std::vector<double> posteriors(batch * k);
  std::vector<double> shares(k);
  std::vector<bool> occupied(k);
  Centers sums(k, std::vector<double>(channels));
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double* point = points[i].data();
    if (i % batch == 0)
      costs.posteriors(point, std::min(batch, points.size() - i), posteriors.data());
    const std::span own(&posteriors[i % batch * k], k);
    occupied[std::ranges::max_element(own) - own.begin()] = true;
    for (std::size_t j = 0; j < k; ++j) {
      if (own[j] < least_posterior) continue;
      const double share = own[j] * (points.weights[i] / total);
      shares[j] += share;
      for (std::size_t c = 0; c < channels; ++c)
        sums[j][c] += share * (point[c] / 2 - mixture.origin[c] / 2);
    }
  }
  Clustering classes;
  std::vector<std::size_t> kept;
  for (std::size_t j = 0; j < k; ++j) {
    if (!occupied[j]) continue;
    kept.push_back(j);
    std::vector<double>& center = classes.centers.emplace_back();
    for (std::size_t c = 0; c < channels; ++c)
      center.push_back(2 * (mixture.origin[c] / 2 + sums[j][c] / shares[j]));
  }
  classes.mixture = select_classes(mixture, kept);
  return classes;
}

Clustering solve_gmm(const Points& points, const Centers& starts, const FitSettings& settings) {
  return fit_gaussians(points, starts, {{0, 0.25, 1}, 1, most_gmm_iterations}, settings);
}

Clustering solve_steady_gmm(const Points& points, const FitSettings& settings) {
  return fit_gaussians(without_outliers(points, settings), {}, {{0.6, 1}, 1.5, 5}, settings);
}

}  // namespace isopleth
