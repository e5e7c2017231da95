#include "cluster/lloyd_descent.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "cluster/empty_classes.hpp"
#include "cluster/safe_scale.hpp"
#include "image/divide_up.hpp"

namespace isopleth {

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

}  // namespace isopleth
