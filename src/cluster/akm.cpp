#include "cluster/akm.hpp"

#include <algorithm>

#include "cluster/gray_levels.hpp"
#include "image/divide_up.hpp"

namespace isopleth {
namespace {

constexpr int most_peels = 11;
constexpr int most_peel_shifts = 11;
/// Centers within the brightest level over this number count as one.
constexpr double peel_merge_divisor = 10;

struct LevelCount {
  double level;
  double count;
};
using LevelCounts = std::vector<LevelCount>;

template <class Term>
double mean_over_levels(const LevelCounts& levels, Term term) {
  double sum = 0;
  double total = 0;
  for (const auto& [level, count] : levels) {
    sum += count * term(level);
    total += count;
  }
  return sum / total;
}

double mean_level(const LevelCounts& levels) {
  return mean_over_levels(levels, [](double level) { return level; });
}

/// The run of levels that the mean settles on; empty if the mean has none near it.
LevelCounts next_peel(const LevelCounts& left) {
  LevelCounts peel;
  double center = mean_level(left);
  for (int shift = 0; shift < most_peel_shifts; ++shift) {
    const auto squared = [&](double level) { return (level - center) * (level - center); };
    const double band = mean_over_levels(left, squared);
    peel.clear();
    for (const LevelCount& entry : left) {
      if (squared(entry.level) < band) peel.push_back(entry);
    }
    if (peel.empty() || mean_level(peel) == center) break;
    center = mean_level(peel);
  }
  return peel;
}

std::vector<double> peeled_centers(LevelCounts left) {
  std::vector<double> centers;
  for (int round = 0; round < most_peels && !left.empty(); ++round) {
    const LevelCounts peel = next_peel(left);
    if (peel.empty()) {
      for (const LevelCount& entry : left) centers.push_back(entry.level);
      break;
    }
    centers.push_back(mean_level(peel));
    std::erase_if(left, [&](const LevelCount& entry) {
      return entry.level >= peel.front().level && entry.level <= peel.back().level;
    });
  }
  std::ranges::sort(centers);
  return centers;
}

}  // namespace

Clustering solve_akm(const Points& points, const Centers& /*starts*/,
                     const FitSettings& /*settings*/) {
  const GrayLevels levels = gray_levels(points);
  LevelCounts occupied;
  for (int level = 0; level < GrayLevels::size; ++level) {
    if (levels.counts[level] > 0) occupied.push_back({1.0 * level, levels.counts[level]});
  }
  const double least_gap = occupied.back().level / peel_merge_divisor;
  const std::vector<double> centers = peeled_centers(occupied);

  Clustering result;
  for (std::size_t index = 0; index < centers.size(); ++index) {
    if (index + 1 == centers.size() || centers[index + 1] - centers[index] > least_gap) {
      result.centers.push_back({levels.value_of(centers[index])});
    }
  }
  return result;
}

int makm_window(const Points& points) {
  constexpr int largest_divisor = 10;
  const GrayLevels levels = gray_levels(points);
  const double threshold = levels.mean_count() - 1;
  const int frequent =
      std::ranges::count_if(levels.counts, [&](double count) { return count > threshold; });
  const int divisor = std::min(largest_divisor, 1 + frequent / 2);
  return divide_up(frequent, divisor);
}

}  // namespace isopleth
