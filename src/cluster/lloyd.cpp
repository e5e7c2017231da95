#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <vector>

#include "cluster/algorithms.hpp"
#include "cluster/clustering.hpp"
#include "cluster/lloyd_descent.hpp"
#include "cluster/optimal_partition.hpp"
#include "cluster/seeding.hpp"
#include "image/tile.hpp"
#include "summary/points.hpp"

namespace isopleth {
namespace {

/// Weights and sums of any run of one-channel points in constant time.
///
/// Values count from the middle point, and the sums grow outward from it, so that neither an
/// offset nor an outlier costs the other runs their precision.
class OutwardSums {
 public:
  explicit OutwardSums(const Points& points)
      : origin_(points.values[points.size() / 2]),
        weights_(points.size() + 1),
        sums_(points.size() + 1) {
    const auto moment = [&](std::size_t index) {
      return points.weights[index] * (points.values[index] - origin_);
    };
    for (std::size_t index = points.size() / 2; index < points.size(); ++index) {
      weights_[index + 1] = weights_[index] + points.weights[index];
      sums_[index + 1] = sums_[index] + moment(index);
    }
    for (std::size_t index = points.size() / 2; index-- > 0;) {
      weights_[index] = weights_[index + 1] - points.weights[index];
      sums_[index] = sums_[index + 1] - moment(index);
    }
  }

  double origin() const { return origin_; }
  double weight(std::size_t first, std::size_t last) const {
    return weights_[last] - weights_[first];
  }
  /// Of weights times the values less `origin()`.
  double sum(std::size_t first, std::size_t last) const { return sums_[last] - sums_[first]; }

 private:
  double origin_;
  std::vector<double> weights_;
  std::vector<double> sums_;
};

/// Only rounding can make Lloyd's iteration go in circles.
constexpr int most_lloyd_iterations = 20'000;

/// The index of the first point of each ascending center, then the number of points.
std::vector<std::size_t> runs_of_centers(const Points& points, const std::vector<double>& centers) {
  std::vector<std::size_t> bounds(centers.size() + 1, points.size());
  bounds[0] = 0;
  for (std::size_t label = 1; label < centers.size(); ++label) {
    const double below = centers[label - 1];
    const double above = centers[label];
    bounds[label] =
        std::partition_point(points.values.begin() + bounds[label - 1], points.values.end(),
                             [&](double value) { return value - below <= above - value; }) -
        points.values.begin();
  }
  return bounds;
}

Assignment assignment_of_runs(const Points& points, const std::vector<std::size_t>& bounds,
                              const Points& centers) {
  Assignment assignment;
  for (std::size_t label = 0; label < centers.size(); ++label) {
    for (std::size_t index = bounds[label]; index < bounds[label + 1]; ++index) {
      assignment.labels.push_back(static_cast<std::int32_t>(label));
      assignment.squared_distances.push_back(squared_gap(points[index], centers[label]));
    }
  }
  return assignment;
}

/// Moves each center of weight 0 onto one of the points that are farthest from their centers, and
/// takes one pixel of that point out of its class's mean, as scikit-learn does.
void refill_empty_classes(const Points& points, const Assignment& assignment, Points& means) {
  std::vector<std::size_t> empty;
  for (std::size_t label = 0; label < means.size(); ++label) {
    if (means.weights[label] == 0) empty.push_back(label);
  }
  std::vector<std::uint32_t> farthest(points.size());
  std::iota(farthest.begin(), farthest.end(), 0);
  std::ranges::partial_sort(
      farthest, farthest.begin() + empty.size(), {},
      [&](std::uint32_t index) { return std::pair(-assignment.squared_distances[index], index); });

  for (std::size_t rank = 0; rank < empty.size(); ++rank) {
    const std::span<const double> point = points[farthest[rank]];
    const std::size_t donor = assignment.labels[farthest[rank]];
    if (means.weights[donor] >= 2) {
      means.weights[donor] -= 1;
      for (int channel = 0; channel < points.channels; ++channel) {
        double& mean = means.values[donor * points.channels + channel];
        mean += (mean - point[channel]) / means.weights[donor];
      }
    }
    std::ranges::copy(point, &means.values[empty[rank] * points.channels]);
    means.weights[empty[rank]] = 1;
  }
}

/// With one channel the classes are runs, and an iteration need not visit the points.
Descent converge_on_runs(const Points& points, Points centers, Effort& effort) {
  constexpr double steps_per_search = 200;
  const OutwardSums sums(points);
  std::vector<std::size_t> previous;
  // Differences of long sums are rounded, so the last iterations add each run up anew.
  bool exact = false;
  int iterations = 1;
  for (; iterations < most_lloyd_iterations; ++iterations) {
    std::ranges::sort(centers.values);
    const std::vector<std::size_t> bounds = runs_of_centers(points, centers.values);
    if (bounds == previous) {
      if (exact) return {std::move(centers), 0, iterations - 1};
      exact = true;
    }
    exact = exact || iterations > most_lloyd_iterations / 2;

    Points means = centers;
    for (std::size_t label = 0; label < centers.size(); ++label) {
      const std::size_t first = bounds[label];
      const std::size_t last = bounds[label + 1];
      means.weights[label] = sums.weight(first, last);
      if (first == last) continue;
      const double mean = exact ? mean_of_run(points, first, last)
                                : sums.origin() + sums.sum(first, last) / means.weights[label];
      means.values[label] = std::clamp(mean, points.values[first], points.values[last - 1]);
    }
    previous = bounds;
    if (std::ranges::count(means.weights, 0) > 0) {
      refill_empty_classes(points, assignment_of_runs(points, bounds, centers), means);
      previous.clear();
      if (means.values == centers.values) break;
    }
    centers = std::move(means);
    effort.add(steps_per_search * centers.size() + (exact ? points.size() : 0));
  }
  occupy_all_classes(PointBlocks(points, effort), centers);
  return {std::move(centers), 0, iterations};
}

}  // namespace

bool occupy_all_classes(const PointBlocks& blocks, Points& centers) {
  const Points& points = blocks.points();
  const std::size_t k = centers.size();
  Assignment nearest;
  // A center on a point keeps that point, so each round settles at least one for good.
  for (std::size_t round = 0; round < k; ++round) {
    blocks.assign(centers, nearest);
    std::vector<char> occupied(k);
    for (std::size_t index = 0; index < points.size(); ++index) occupied[nearest.labels[index]] = 1;
    if (std::ranges::count(occupied, 0) == 0) return round > 0;
    // Beside an outlier near the largest double, all other distances vanish.
    if (round > 0 && nearest.error() == 0) break;

    Points kept = no_points(points.channels);
    for (std::size_t label = 0; label < k; ++label) {
      if (occupied[label]) append_point(kept, centers[label]);
    }
    add_seeds(blocks, kept, k, nullptr);
    centers = std::move(kept);
  }
  return true;
}

Descent LloydDescent::converge(Points centers, int most_iterations) {
  int iterations = 1;
  Update last = step(centers, true);
  for (; iterations < most_iterations; ++iterations) {
    centers = means_;
    const Update update = step(centers, last == Update::refilled);
    if (update == Update::unchanged && last == Update::shifted) {
      // Shifts gather rounding errors: the end needs the exact means, and no label changed by them.
      recompute_means();
      centers = means_;
      last = step(centers, false);
    } else {
      last = update;
    }
    if (last == Update::unchanged) return {means_, assignment_.error(), iterations + 1};
    if (last == Update::refilled && means_.values == centers.values) break;
  }
  if (last == Update::shifted) recompute_means();
  Descent result{means_, error_about_means(centers), iterations};
  occupy_all_classes(blocks_, result.centers);
  return result;
}

Descent LloydDescent::hurry(Points centers, double tolerance, int most_iterations) {
  // Any factor below 2 still lowers the error.
  constexpr double overshoot = 1.7;
  double previous_error = std::numeric_limits<double>::infinity();
  Update last = Update::refilled;
  for (int iteration = 1;; ++iteration) {
    last = step(centers, last == Update::refilled);
    const double error = error_about_means(centers);
    const bool settled = last != Update::refilled && previous_error - error <= tolerance * error;
    if (settled || iteration >= most_iterations) return {means_, error, iteration};
    previous_error = error;
    const bool plain = iteration == 1 || last == Update::refilled;
    for (std::size_t at = 0; at < centers.values.size(); ++at) {
      const double mean = means_.values[at];
      centers.values[at] = plain ? mean : mean + (overshoot - 1) * (mean - centers.values[at]);
    }
  }
}

LloydDescent::Update LloydDescent::step(const Points& centers, bool from_scratch) {
  blocks_.assign(centers, assignment_);
  if (from_scratch) {
    means_ = centers;
    return recompute_means();
  }
  if (std::ranges::all_of(assignment_.moved, [](std::uint32_t bits) { return bits == 0; })) {
    return Update::unchanged;
  }
  return shift_means() ? Update::shifted : recompute_means();
}

LloydDescent::Update LloydDescent::recompute_means() {
  const Points& points = blocks_.points();
  const std::size_t channels = points.channels;
  sums_.assign(means_.values.size(), 0);
  sizes_.assign(means_.size(), 0);
  std::ranges::fill(means_.weights, 0);
  // Sums about a class's first point lose nothing to an offset, and are exact for one point.
  const auto add = [&](std::size_t index) {
    const std::size_t label = assignment_.labels[index];
    const double* value = &points.values[index * channels];
    const double weight = points.weights[index];
    double* origin = &means_.values[label * channels];
    double* sum = &sums_[label * channels];
    if (sizes_[label]++ == 0) std::copy_n(value, channels, origin);
    means_.weights[label] += weight;
    for (std::size_t channel = 0; channel < channels; ++channel) {
      sum[channel] += weight * (value[channel] - origin[channel]);
    }
  };
  // Neighbors share a class and would wait for each other's sums, so distant points take turns.
  constexpr std::size_t turns = 4;
  const std::size_t stride = divide_up(points.size(), turns);
  for (std::size_t first = 0; first < stride; ++first) {
    for (std::size_t index = first; index < points.size(); index += stride) add(index);
  }
  for (std::size_t label = 0; label < means_.size(); ++label) {
    if (sizes_[label] == 0) continue;
    for (std::size_t at = label * channels; at < (label + 1) * channels; ++at) {
      means_.values[at] += sums_[at] / means_.weights[label];
    }
  }
  if (std::ranges::count(sizes_, 0) == 0) return Update::recomputed;
  refill_empty_classes(points, assignment_, means_);
  return Update::refilled;
}

/// Visits only the points that changed class. Fails if a class is left empty.
bool LloydDescent::shift_means() {
  const Points& points = blocks_.points();
  const std::size_t channels = points.channels;
  std::ranges::fill(sums_, 0);
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    for (std::uint32_t bits = assignment_.moved[block]; bits != 0; bits &= bits - 1) {
      const std::size_t index = block * points_per_block + std::countr_zero(bits);
      const std::size_t from = assignment_.previous_labels[index];
      const std::size_t to = assignment_.labels[index];
      const double weight = points.weights[index];
      --sizes_[from];
      ++sizes_[to];
      means_.weights[from] -= weight;
      means_.weights[to] += weight;
      for (std::size_t channel = 0; channel < channels; ++channel) {
        const double value = points[index][channel];
        sums_[from * channels + channel] -= weight * (value - means_[from][channel]);
        sums_[to * channels + channel] += weight * (value - means_[to][channel]);
      }
    }
  }
  if (std::ranges::count(sizes_, 0) > 0) return false;
  for (std::size_t label = 0; label < means_.size(); ++label) {
    const double share = 1 / means_.weights[label];
    for (std::size_t at = label * channels; at < (label + 1) * channels; ++at) {
      means_.values[at] += sums_[at] * share;
    }
  }
  return true;
}

double LloydDescent::error_about_means(const Points& centers) const {
  const double error = assignment_.error();
  double gain = 0;
  for (std::size_t label = 0; label < centers.size(); ++label) {
    gain += means_.weights[label] * squared_gap(centers[label], means_[label]);
  }
  // Below this, the difference is rounding noise: report a bound that errs on the high side.
  constexpr double least_share = 1e-9;
  return std::max(error - gain, least_share * error);
}

Clustering solve_lloyd(const Points& points, const Centers& starts, const FitSettings& settings) {
  const SafeScale scale(points);
  Effort effort(settings.execution);
  const Points& safe = scale.points();
  Descent descent{safe.size() <= starts.size() ? safe : scale.scaled(starts), 0, 1};
  if (safe.size() > starts.size()) {
    descent = safe.channels == 1
                  ? converge_on_runs(safe, descent.centers, effort)
                  : LloydDescent(safe, effort).converge(descent.centers, most_lloyd_iterations);
  }
  Clustering result;
  result.centers = scale.restored(descent.centers);
  result.iterations = descent.iterations;
  return result;
}

}  // namespace isopleth
