// The methods that are defined on an 8-bit histogram.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cluster/algorithms.hpp"
#include "cluster/seeding.hpp"
#include "image/tile.hpp"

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

struct PitPeak {
  int level;
  /// The drops to the pits on both sides, added.
  double height;
  bool leads_group = false;
};

/// A plateau counts once, at its lowest level. Beyond both ends the counts are 0.
std::vector<PitPeak> peaks_between_pits(const GrayLevels& levels) {
  const auto count = [&](int level) {
    return level >= 0 && level < GrayLevels::size ? levels.counts[level] : 0;
  };
  std::vector<PitPeak> peaks;
  for (int level = -1; level < GrayLevels::size;) {
    const double pit = count(level);
    int top = level;
    for (; level < GrayLevels::size && count(level + 1) >= count(level); ++level) {
      if (count(level + 1) > count(level)) top = level + 1;
    }
    while (level < GrayLevels::size && count(level + 1) <= count(level)) ++level;
    if (count(top) > pit) peaks.push_back({top, 2 * count(top) - pit - count(level)});
  }
  return peaks;
}

/// The vertical sweep keeps peaks of at least the mean height. The horizontal one joins those
/// that are closer than the mean gap, and lets the highest lead.
void mark_group_leaders(std::vector<PitPeak>& peaks) {
  double total_height = 0;
  for (const PitPeak& peak : peaks) total_height += peak.height;
  std::vector<PitPeak*> high;
  for (PitPeak& peak : peaks) {
    if (peak.height >= total_height / peaks.size()) high.push_back(&peak);
  }

  const int span = high.back()->level - high.front()->level;
  const int gaps = static_cast<int>(high.size()) - 1;
  PitPeak* leader = high.front();
  for (int gap = 0; gap < gaps; ++gap) {
    PitPeak* next = high[gap + 1];
    const bool apart = (next->level - high[gap]->level) * gaps >= span;
    if (apart) leader->leads_group = true;
    if (apart || next->height > leader->height) leader = next;
  }
  leader->leads_group = true;
}

}  // namespace

double GrayLevels::value_of(double level) const {
  return step == 1 ? offset + level : std::lerp(offset, top, level / (size - 1));
}

double GrayLevels::mean_count() const {
  return std::accumulate(counts.begin(), counts.end(), 0.0) /
         std::ranges::count_if(counts, [](double count) { return count > 0; });
}

GrayLevels gray_levels(const Points& points) {
  constexpr double last_level = GrayLevels::size - 1;
  const double low = points.values.front();
  const double high = points.values.back();
  const bool are_levels =
      low >= 0 && high <= last_level &&
      std::ranges::all_of(points.values, [](double value) { return value == std::floor(value); });

  GrayLevels levels;
  if (are_levels || low == high) {
    levels.offset = are_levels ? 0 : low;
    levels.top = levels.offset + last_level;
    for (std::size_t index = 0; index < points.size(); ++index) {
      levels.counts[static_cast<int>(points.values[index] - levels.offset)] = points.weights[index];
    }
    return levels;
  }

  // Multiplying before dividing keeps halves exact; the shrink keeps the product finite.
  const double shrink = std::isfinite((high - low) * last_level) ? 1 : 0x1p-10;
  const double range = high * shrink - low * shrink;
  levels.offset = low;
  levels.top = high;
  levels.step = range / last_level / shrink;
  for (std::size_t index = 0; index < points.size(); ++index) {
    const double level = (points.values[index] * shrink - low * shrink) * last_level / range;
    levels.counts[static_cast<int>(std::floor(level + 0.5))] += points.weights[index];
  }
  return levels;
}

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

Centers hbk_start(const Points& points, const FitSettings& settings) {
  const GrayLevels levels = gray_levels(points);
  std::vector<PitPeak> peaks = peaks_between_pits(levels);
  mark_group_leaders(peaks);
  std::ranges::stable_sort(peaks, std::greater{}, [](const PitPeak& peak) {
    return std::pair(peak.leads_group, peak.height);
  });

  const std::size_t k = settings.k.value_or(std::ranges::count_if(peaks, &PitPeak::leads_group));
  peaks.resize(std::min(k, peaks.size()));
  Centers starts;
  for (const PitPeak& peak : peaks) starts.push_back({levels.value_of(peak.level)});
  // Neighboring levels can be one number when the values have a large offset.
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  return topped_up(points, starts, k, settings.execution);
}

Centers ikm_start(const Points& points, const FitSettings& settings) {
  const GrayLevels levels = gray_levels(points);
  const auto& counts = levels.counts;
  const double threshold = levels.mean_count();
  const auto frequent =
      std::ranges::count_if(counts, [&](double count) { return count >= threshold; });
  const double window = std::ceil(frequent / settings.alpha);
  const int reach = static_cast<int>(std::clamp<double>(window - 1, 1, GrayLevels::size));

  Centers peaks;
  for (int level = 0; level < GrayLevels::size; ++level) {
    if (counts[level] < threshold) continue;
    // The first of equal counts wins.
    const auto highest =
        std::max_element(counts.begin() + std::max(level - reach, 0),
                         counts.begin() + std::min(level + reach + 1, GrayLevels::size));
    if (highest - counts.begin() == level) peaks.push_back({levels.value_of(level)});
  }
  return peaks;
}

}  // namespace isopleth
