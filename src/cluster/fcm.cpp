#include "cluster/algorithms.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cluster/clustering.hpp"
#include "cluster/compaction.hpp"
#include "cluster/fuzzy_step.hpp"
#include "cluster/lloyd_descent.hpp"
#include "image/math.hpp"

namespace isopleth {
namespace {

constexpr int most_fuzzy_iterations = 3000;
/// Centers rest when a step is this share of the root mean squared error. Few points can afford
/// to go on until little but rounding is left.
constexpr double rest_of_few_points = 1e-9;
constexpr double rest_of_many_points = 1e-5;
/// Most iterations run on this many points that stand for all.
constexpr std::size_t fuzzy_coarse_points = 1024;
constexpr std::size_t fuzzy_coarse_points_per_class = 32;

/// Whether no coordinate moved by more than `limit` and its own rounding.
bool centers_rest(const Points& before, const Points& after, double limit) {
  return std::ranges::equal(before.values, after.values, [&](double from, double to) {
    return std::abs(to - from) <= limit + std::abs(to) * std::numeric_limits<double>::epsilon();
  });
}

/// Varadhan and Roland's SQUAREM: from three successive iterates, `stride` steps ahead at most.
/// Returns the stride that it took.
double leap_ahead(Points& first, const Points& second, const Points& third, double stride) {
  const auto bend = [&](std::size_t at) {
    return (third.values[at] - second.values[at]) - (second.values[at] - first.values[at]);
  };
  double bends = 0;
  for (std::size_t at = 0; at < first.values.size(); ++at) bends += bend(at) * bend(at);
  if (bends > 0) {
    stride = std::clamp(std::sqrt(squared_gap(first.values, second.values) / bends), 1.0, stride);
  }
  for (std::size_t at = 0; at < first.values.size(); ++at) {
    first.values[at] += stride * (2 * (second.values[at] - first.values[at]) + stride * bend(at));
  }
  return stride;
}

double resting_tolerance(const Points& points) {
  return points.size() <= fuzzy_coarse_points ? rest_of_few_points : rest_of_many_points;
}

}  // namespace

int rest_fuzzy_centers(const Points& points, Points& centers,
                       const std::function<FuzzyStep(const Points&)>& take_step, double tolerance) {
  // Short strides at first keep to the minimum that the plain iteration reaches.
  constexpr double stride_growth = 1.5;
  constexpr double longest_stride = 256;
  const double pixels = points.total_weight();

  double stride = 1;
  int iterations = 0;
  const auto step = [&](const Points& from) {
    ++iterations;
    return take_step(from);
  };
  for (;;) {
    const FuzzyStep second = step(centers);
    if (iterations >= most_fuzzy_iterations ||
        centers_rest(centers, second.centers, tolerance * std::sqrt(second.hard_error / pixels))) {
      centers = second.centers;
      return iterations;
    }
    const FuzzyStep third = step(second.centers);
    const double taken = leap_ahead(centers, second.centers, third.centers, stride);
    const FuzzyStep landed = step(centers);
    // Near the end, the objective's rounding hides what a leap gains.
    constexpr double objective_rounding = 1e-13;
    const bool gained = landed.objective <= third.objective * (1 + objective_rounding);
    centers = gained ? landed.centers : third.centers;
    if (!gained) {
      stride = std::max(1.0, taken / 2);
    } else if (taken == stride) {
      stride = std::min(longest_stride, stride * stride_growth);
    }
  }
}

int rest_coarse_to_fine(const Points& points, const Points& centers,
                        const std::function<int(const Points&, double)>& rest) {
  const double tolerance = resting_tolerance(points);
  const std::size_t coarse =
      std::max(fuzzy_coarse_points, fuzzy_coarse_points_per_class * centers.size());
  const int iterations =
      points.size() > 4 * coarse ? rest(Compaction(points).refine_to(coarse), tolerance) : 0;
  return iterations + rest(points, tolerance);
}

Clustering solve_fcm(const Points& points, const Centers& starts, const FitSettings& settings) {
  const SafeScale scale(points);
  const Points& safe = scale.points();
  Clustering result;
  if (safe.size() <= starts.size()) {
    result.centers = scale.restored(safe);
    result.iterations = 1;
    return result;
  }

  Effort effort(settings.execution);
  const PointBlocks blocks(safe, effort);
  Points centers = scale.scaled(starts);
  const auto rest_on = [&](const Points& some, double tolerance) {
    std::optional<PointBlocks> coarse;
    const PointBlocks& own = &some == &safe ? blocks : coarse.emplace(some, effort);
    const auto step = [&](const Points& from) { return fuzzy_step(own, from, settings.fuzziness); };
    return rest_fuzzy_centers(some, centers, step, tolerance);
  };
  int iterations = rest_coarse_to_fine(safe, centers, rest_on);
  // Equal starts never part, and a center can end up nearest to no point.
  if (occupy_all_classes(blocks, centers)) {
    iterations += rest_on(safe, resting_tolerance(safe));
    occupy_all_classes(blocks, centers);
  }
  result.centers = scale.restored(centers);
  result.iterations = iterations;
  return result;
}

void fuzzy_memberships(std::span<const double> value, const Centers& centers, double fuzziness,
                       std::span<double> memberships) {
  const auto measure = [&](double factor) {
    for (std::size_t label = 0; label < centers.size(); ++label) {
      double sum = 0;
      for (std::size_t channel = 0; channel < value.size(); ++channel) {
        const double gap = (value[channel] / 2 - centers[label][channel] / 2) * factor;
        sum += gap * gap;
      }
      memberships[label] = sum;
    }
    return std::ranges::min(memberships);
  };
  // Only the ratios of distances matter, so those that vanish or overflow are measured anew.
  constexpr double least_safe = 0x1p-900;
  constexpr double greatest_safe = 0x1p+900;
  constexpr double rescale = 0x1p+600;
  double least = measure(1);
  if (least < least_safe)
    least = measure(rescale);
  else if (least > greatest_safe)
    least = measure(1 / rescale);

  double total = 0;
  for (double& share : memberships) {
    share = share == least ? 1 : least / share;
    if (fuzziness != 2) share = math::pow(share, 1 / (fuzziness - 1));
    total += share;
  }
  for (double& share : memberships) share /= total;
}

}  // namespace isopleth
