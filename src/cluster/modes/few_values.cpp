#include "cluster/modes/few_values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/clustering.hpp"
#include "cluster/modes/boundaries.hpp"

namespace isopleth::modes {
namespace {

constexpr std::size_t most_values_anywhere = 8;
constexpr std::size_t most_values_in_patches = 64;
// Fewer pixels cannot tell noise from classes.
constexpr std::size_t fewest_for_noise = 64;
constexpr double least_patch_share = 0.25;

// For each value: its sampled pixels, and those among them with a constant corner.
struct ValueCounts {
  Vector seen;
  Vector in_patch;

  bool is_scattered(std::size_t value) const {
    return in_patch[value] < least_patch_share * seen[value];
  }
};

ValueCounts count_patches(const Centers& values, const RankedSample& sample) {
  ValueCounts counts{Vector(values.size()), Vector(values.size())};
  for (const Neighborhood& pixel : surveyed_pixels(sample)) {
    const std::size_t value = nearest(values, pixel.value());
    counts.seen[value] += 1;
    // An image one pixel high has no windows.
    const bool has_window = std::isfinite(pixel.variance());
    counts.in_patch[value] += (has_window ? pixel.corner_variance() : pixel.far_variance()) == 0;
  }
  return counts;
}

// Faint noise leaves scattered pixels one step away from a much more common value.
std::size_t count_noise_values(const Points& points, const ValueCounts& counts) {
  constexpr double much_more = 1.5;
  constexpr double rounding = 1.01;
  double step = std::numeric_limits<double>::infinity();
  for (std::size_t a = 0; a < points.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) step = std::min(step, squared_gap(points[a], points[b]));
  }
  std::size_t found = 0;
  for (std::size_t a = 0; a < points.size(); ++a) {
    bool beside_common = false;
    for (std::size_t b = 0; b < points.size(); ++b) {
      beside_common |= points.weights[b] > much_more * points.weights[a] &&
                       squared_gap(points[a], points[b]) <= rounding * step;
    }
    found +=
        beside_common && points.weights[a] > 1 && (counts.seen[a] == 0 || counts.is_scattered(a));
  }
  return found;
}

}  // namespace

bool values_are_classes(const Points& points, const RankedSample& sample) {
  if (points.size() > most_values_in_patches) return false;
  const bool very_few = points.size() <= most_values_anywhere;
  if (very_few && sample.size() < fewest_for_noise) return true;

  const Centers values = values_of(points);
  const ValueCounts counts = count_patches(values, sample);
  if (very_few) return count_noise_values(points, counts) < 2;

  // A photograph with few levels has patches too, but they are ragged.
  constexpr double least_share_of_all = 0.8;
  double seen = 0;
  double in_patch = 0;
  for (std::size_t value = 0; value < values.size(); ++value) {
    if (counts.seen[value] == 0 || counts.is_scattered(value)) return false;
    seen += counts.seen[value];
    in_patch += counts.in_patch[value];
  }
  return in_patch >= least_share_of_all * seen;
}

Clustering value_classes(const Points& points, std::optional<int> count) {
  std::vector<std::size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return points.weights[i]; });
  // A tie leaves too many classes, which is better than an arbitrary choice.
  const double least_weight = points.weights[order[count ? *count - 1 : order.size() - 1]];
  Centers values;
  for (const std::size_t i : order) {
    if (points.weights[i] >= least_weight) values.emplace_back(points[i].begin(), points[i].end());
  }
  Clustering classes = classes_around(points, std::move(values));
  classes.basis = points.size() == 1
                      ? "The image has one value."
                      : "The image has few values and no noise, so each value is a class.";
  return classes;
}

}  // namespace isopleth::modes
