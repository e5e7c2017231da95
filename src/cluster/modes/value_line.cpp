#include "cluster/modes/value_line.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "summary/quantile.hpp"

namespace isopleth::modes {
namespace {

constexpr double tail_share = 0.01;
constexpr double bandwidths_in_range = 40;
constexpr Prominence broad_prominence{.share = 0.25, .errors = 3};
constexpr double least_peak_share = 0.02;

constexpr double deep_valley = 0.15;
// The distance between two groups, in widths of the wider one without its outer tenths.
constexpr double least_pair_contrast = 2.5;

constexpr double least_background_share = 0.5;
// The distance to the objects, in interquartile ranges of the background.
constexpr double least_object_contrast = 8;
constexpr double normal_interquartile_range = 1.349;
constexpr double least_counted_width = 0.5;
// Objects vary more than the background, so the dim ones lie short of halfway.
constexpr double boundary_toward_objects = 0.38;
constexpr int threshold_starts = 8;
constexpr int threshold_rounds = 16;

}  // namespace

ValueLine::ValueLine(Points points, double step)
    : points_(std::move(points)), step_(step), below_(points_.size()) {
  std::partial_sum(points_.weights.begin(), points_.weights.end(), below_.begin());
}

double ValueLine::at(double share) const {
  const std::size_t index =
      std::ranges::lower_bound(below_, share * below_.back()) - below_.begin();
  return points_.values[std::min(index, points_.size() - 1)];
}

double ValueLine::share_up_to(double value) const {
  const std::size_t count =
      std::ranges::upper_bound(points_.values, value) - points_.values.begin();
  return count == 0 ? 0 : below_[count - 1] / below_.back();
}

// A stretched image has sparse levels, each of which would be a peak under too little smoothing.
double ValueLine::typical_step(double from, double to) const {
  constexpr int probes = 16;
  Vector steps{0};
  for (int probe = 0; probe < probes; ++probe) {
    const double value = at(std::lerp(from, to, (probe + 0.5) / probes));
    const auto [first, last] = std::ranges::equal_range(points_.values, value);
    if (first == points_.values.begin() || last == points_.values.end()) continue;
    steps.push_back(std::min(value - first[-1], *last - value));
  }
  return std::max(quantile(steps, 0.75), step_);
}

std::vector<Peak> ValueLine::peaks(double from, double to) const {
  const double low = at(std::lerp(from, to, tail_share));
  const double high = at(std::lerp(to, from, tail_share));
  Profile profile(low, high, std::max((high - low) / bandwidths_in_range, typical_step(from, to)));
  for (std::size_t i = 0; i < points_.size(); ++i)
    profile.add(points_.values[i], points_.weights[i]);
  std::vector<Peak> found;
  double start = from;
  for (const Peak& peak : profile.peaks(broad_prominence)) {
    const double end = std::min(share_up_to(peak.end), to);
    if (end - start >= least_peak_share) found.push_back(peak);
    start = end;
  }
  return found;
}

bool ValueLine::stand_apart(const std::vector<Peak>& peaks) const {
  const auto is_deep = [](const Peak& peak) { return peak.saddle <= deep_valley * peak.height; };
  if (peaks.size() < 2 || !std::ranges::all_of(peaks, is_deep)) return false;
  if (peaks.size() > 2) return true;
  // Many photographs are dark and light, with much to see in each.
  const double dark = share_up_to(peaks[0].end);
  const auto in_light = [&](double share) { return at(std::lerp(dark, 1.0, share)); };
  const double gap = in_light(0.5) - at(dark / 2);
  const double dark_width = at(0.9 * dark) - at(0.1 * dark);
  const double light_width = in_light(0.9) - in_light(0.1);
  return gap >= least_pair_contrast * std::max(dark_width, light_width);
}

std::optional<Background> ValueLine::background(double noise) const {
  // The background holds the median. Objects lie on the side of the longer tail.
  const double middle = at(0.5);
  constexpr double far_tail = 0.001;
  const bool bright = at(1 - far_tail) - middle >= middle - at(far_tail);
  const auto inward = [&](double share) { return at(bright ? share : 1 - share); };
  const double step = typical_step(bright ? 0 : 0.5, bright ? 0.5 : 1);
  double reach = std::max(std::abs(middle - inward(0.1)), step);

  // Medians, and starts from near to far, keep a few very bright objects from taking the class.
  for (int start = 0; start < threshold_starts; ++start, reach *= 2) {
    double threshold = bright ? middle + reach : middle - reach;
    double share = 0;
    for (int round = 0; round < threshold_rounds; ++round) {
      share = bright ? share_up_to(threshold) : 1 - share_up_to(threshold);
      threshold = std::midpoint(inward(share / 2), inward((1 + share) / 2));
    }
    const double width = std::abs(inward(0.75 * share) - inward(0.25 * share));
    const double of_noise = normal_interquartile_range * noise;
    const double spread = std::max({std::sqrt(std::max(width * width - of_noise * of_noise, 0.0)),
                                    least_counted_width * width, step});
    const double contrast = 2 * std::abs(threshold - inward(share / 2));
    if (share < least_background_share || share > 1 - far_tail ||
        contrast < least_object_contrast * spread)
      continue;
    const std::size_t groups = (bright ? peaks(share, 1) : peaks(0, 1 - share)).size();
    return Background{std::lerp(inward(share / 2), threshold, 2 * boundary_toward_objects),
                      contrast, bright, groups};
  }
  return std::nullopt;
}

}  // namespace isopleth::modes
