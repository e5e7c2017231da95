#include "cluster/ikm.hpp"

#include <algorithm>
#include <cmath>

#include "cluster/gray_levels.hpp"

namespace isopleth {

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
