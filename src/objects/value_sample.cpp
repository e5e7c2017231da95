#include "objects/value_sample.hpp"

#include <bit>
#include <numeric>

#include "cluster/optimal_partition.hpp"
#include "summary/sorting.hpp"
#include "summary/value_cells.hpp"

namespace isopleth {

ValueSample sample_values(const Grid<float>& grid, const Mask& mask, float floor) {
  constexpr std::size_t sample_size = 1 << 12;
  const std::size_t size = grid.size();
  const auto counts = [&](std::size_t i) {
    return grid[i] > floor && (mask.empty() || mask[i] != 0);
  };
  std::vector<KeyedIndex> taken;
  // Each try looks at more pixels, until it has enough or has seen them all.
  for (std::size_t step = size / sample_size + 1;; step = step / 4 + 1) {
    // Steps that share a factor with the width would keep to a few columns.
    while (std::gcd(step, grid.width()) != 1) --step;
    taken.clear();
    taken.reserve(std::min(size, sample_size));
    for (std::size_t i = 0; i < size; i += step) {
      if (counts(i))
        taken.push_back({ascending_key(std::bit_cast<std::uint64_t>(double{grid[i]})), i});
    }
    if (step == 1 || taken.size() >= sample_size / 4) break;
  }
  radix_sort(taken);
  ValueSample sample(taken.size());
  std::ranges::transform(taken, sample.begin(),
                         [&](const KeyedIndex& item) { return grid[item.index]; });
  return sample;
}

float quantile_of(std::span<const float> sample, double share) {
  if (sample.empty()) return 0;
  return sample[static_cast<std::size_t>(share * static_cast<double>(sample.size() - 1))];
}

float two_means_threshold(std::span<const float> sample) {
  Points points;
  for (const float value : sample) {
    if (points.values.empty() || value != points.values.back()) {
      points.values.push_back(value);
      points.weights.push_back(0);
    }
    ++points.weights.back();
  }
  if (points.size() < 2) return quantile_of(sample, 1);
  const std::size_t cut = optimal_partition(points, 2)[1];
  return static_cast<float>(
      std::midpoint(mean_of_run(points, 0, cut), mean_of_run(points, cut, points.size())));
}

BellCurve bell_curve_below(const ValueSample& sample, float limit) {
  constexpr double one_sigma_below = 0.1587;
  const std::span<const float> lower(sample.begin(), std::ranges::upper_bound(sample, limit));
  const float center = quantile_of(lower, 0.5);
  return {center, center - quantile_of(lower, one_sigma_below)};
}

}  // namespace isopleth
