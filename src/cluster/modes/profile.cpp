#include "cluster/modes/profile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace isopleth::modes {
namespace {

constexpr double most_profile_bins = 2048;

// The lowest height from `top` to the next higher bin, or 0 if there is none that way. Of two
// equal bins the left one counts as higher.
double saddle_toward(const std::vector<double>& heights, int top, int direction) {
  double lowest = heights[top];
  for (int bin = top + direction; bin >= 0 && bin < std::ssize(heights) && lowest > 0;
       bin += direction) {
    if (direction < 0 ? heights[bin] >= heights[top] : heights[bin] > heights[top]) return lowest;
    lowest = std::min(lowest, heights[bin]);
  }
  return 0;
}

// The middle of the lowest stretch between two bins.
double valley_between(const std::vector<double>& heights, int left, int right) {
  const auto first = std::min_element(heights.begin() + left, heights.begin() + right);
  const auto last = std::find_if(first, heights.end(), [&](double at) { return at != *first; });
  return static_cast<double>((first - heights.begin()) + (last - 1 - heights.begin())) / 2;
}

}  // namespace

Profile::Profile(double low, double high, double bandwidth)
    : low_(std::max(low, std::numeric_limits<double>::lowest() / 2)),
      high_(std::min(high, std::numeric_limits<double>::max() / 2)),
      bin_(std::max({bandwidth / bins_per_bandwidth, (high_ - low_) / most_profile_bins,
                     std::numeric_limits<double>::min()})),
      bins_per_unit_(1 / bin_),
      counts_(static_cast<std::size_t>(std::max(high_ - low_, 0.0) * bins_per_unit_) + 2 +
              2 * margin) {}

std::vector<double> Profile::smoothed() const {
  // Binomial weights: a bell with a standard deviation of two bins, and no libm call.
  constexpr std::array<double, 2 * margin + 1> bell{
      1, 16, 120, 560, 1820, 4368, 8008, 11440, 12870, 11440, 8008, 4368, 1820, 560, 120, 16, 1};
  std::vector<double> heights(counts_.size());
  for (std::size_t bin = margin; bin + margin < counts_.size(); ++bin) {
    if (counts_[bin] == 0) continue;
    const double unit = counts_[bin] / bell[margin];
    for (std::size_t tap = 0; tap < bell.size(); ++tap)
      heights[bin - margin + tap] += unit * bell[tap];
  }
  return heights;
}

std::vector<Peak> Profile::peaks(const Prominence& least) const {
  const std::vector<double> heights = smoothed();
  const auto position = [&](double bin) { return low_ + (bin - margin) * bin_; };
  std::vector<Peak> found;
  int previous = 0;
  for (int bin = 1; bin + 1 < std::ssize(heights); ++bin) {
    const double height = heights[bin];
    if (height <= heights[bin - 1] || height < heights[bin + 1]) continue;
    const double saddle = std::max(saddle_toward(heights, bin, -1), saddle_toward(heights, bin, 1));
    if (!least.is_met(height, saddle)) continue;
    if (!found.empty()) found.back().end = position(valley_between(heights, previous, bin));
    found.push_back({position(bin), height, saddle, std::numeric_limits<double>::infinity()});
    previous = bin;
  }
  return found;
}

}  // namespace isopleth::modes
