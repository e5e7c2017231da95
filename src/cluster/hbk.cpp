#include "cluster/hbk.hpp"

#include <algorithm>

#include "cluster/gray_levels.hpp"
#include "cluster/seeding.hpp"

namespace isopleth {
namespace {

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

}  // namespace isopleth
