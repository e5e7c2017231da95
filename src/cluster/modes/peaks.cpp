#include "cluster/modes/peaks.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "estimate/statistics.hpp"

namespace isopleth::modes {
namespace {

struct Peak {
  double position = 0;
  /// About the number of pixels within a bandwidth of the position.
  double height = 0;
  /// The height that one must descend to on the way to a higher peak.
  double saddle = 0;
  /// The lowest place between this peak and the next. Infinite for the last.
  double end = 0;
};

/// A smoothed histogram of positions on a line.
class SmoothHistogram {
 public:
  /// `bandwidth` is the standard deviation of the smoothing. It widens if bins would be too many.
  SmoothHistogram(double low, double high, double bandwidth);

  double bandwidth() const { return bin_ * bins_per_bandwidth; }

  /// Positions outside the range are ignored.
  void add(double position, double weight = 1) {
    if (!(position >= low_ && position <= high_)) return;
    const double place = (position - low_) * bins_per_unit_;
    const auto bin = static_cast<int>(place);
    // Sharing the weight between two bins keeps evenly spaced levels from beating against them.
    const double upper = (place - bin) * weight;
    counts_[margin + bin] += weight - upper;
    counts_[margin + bin + 1] += upper;
  }

  /// In ascending order of position.
  std::vector<Peak> peaks(const Prominence& least) const;

 private:
  static constexpr int bins_per_bandwidth = 2;
  static constexpr int margin = 8;

  std::vector<double> smoothed() const;

  double low_;
  double high_;
  double bin_;
  double bins_per_unit_;
  std::vector<double> counts_;
};

constexpr double most_histogram_bins = 2048;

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

SmoothHistogram::SmoothHistogram(double low, double high, double bandwidth)
    : low_(std::max(low, std::numeric_limits<double>::lowest() / 2)),
      high_(std::min(high, std::numeric_limits<double>::max() / 2)),
      bin_(std::max({bandwidth / bins_per_bandwidth, (high_ - low_) / most_histogram_bins,
                     std::numeric_limits<double>::min()})),
      bins_per_unit_(1 / bin_),
      counts_(static_cast<std::size_t>(std::max(high_ - low_, 0.0) * bins_per_unit_) + 2 +
              2 * margin) {}

std::vector<double> SmoothHistogram::smoothed() const {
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

std::vector<Peak> SmoothHistogram::peaks(const Prominence& least) const {
  const std::vector<double> heights = smoothed();
  const auto position = [&](double bin) { return low_ + (bin - margin) * bin_; };
  std::vector<Peak> found;
  int previous = 0;
  for (int bin = 1; bin + 1 < std::ssize(heights); ++bin) {
    const double height = heights[bin];
    if (height <= heights[bin - 1] || height < heights[bin + 1]) continue;
    const double saddle = std::max(saddle_toward(heights, bin, -1), saddle_toward(heights, bin, 1));
    if (!is_prominent(height, saddle, least)) continue;
    if (!found.empty()) found.back().end = position(valley_between(heights, previous, bin));
    found.push_back({position(bin), height, saddle, std::numeric_limits<double>::infinity()});
    previous = bin;
  }
  return found;
}

// A small group lies apart along this unit vector, where the principal axis would miss it.
Vector toward_farthest(const Points& points, const PrincipalAxes& principal) {
  std::size_t farthest = 0;
  double longest = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double distance = squared_gap(points[i], principal.mean);
    if (distance > longest) farthest = i;
    longest = std::max(longest, distance);
  }
  Vector axis = principal.axes[0];
  for (std::size_t c = 0; c < axis.size() && std::isnormal(longest); ++c)
    axis[c] = (points[farthest][c] - principal.mean[c]) / std::sqrt(longest);
  return axis;
}

Vector project(const Points& points, const Vector& axis) {
  Vector positions(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    positions[i] = std::inner_product(axis.begin(), axis.end(), points[i].begin(), 0.0);
  }
  return positions;
}

// Bounds on the work.
constexpr std::size_t most_parts = 96;
constexpr int most_channel_axes = 4;
constexpr double longest_way_in_spreads = 100;

class PeakSearch {
 public:
  PeakSearch(double bandwidth, const Prominence& least) : bandwidth_(bandwidth), least_(least) {}

  void search(const Points& points) {
    if (points.size() == 0 || ++parts_ > most_parts) return;
    if (points.channels == 1) {
      if (!cut(points, points.values)) keep_peaks(points, points.values);
      return;
    }
    for (int c = 0; points.channels <= most_channel_axes && c < points.channels; ++c) {
      Vector positions(points.size());
      for (std::size_t i = 0; i < points.size(); ++i) positions[i] = points[i][c];
      if (cut(points, positions)) return;
    }
    const PrincipalAxes principal = principal_axes(points, 1);
    if (cut(points, project(points, toward_farthest(points, principal)))) return;
    const Vector positions = project(points, principal.axes[0]);
    if (!cut(points, positions)) keep_peaks(points, positions);
  }

  std::vector<Mode> result() && {
    if (parts_ > most_parts || modes_.size() > most_parts) return {};
    std::ranges::stable_sort(modes_, std::greater(), &Mode::strength);
    return std::move(modes_);
  }

 private:
  // Finds the peaks along one axis, and searches each one's part if that can show more.
  bool cut(const Points& points, const Vector& positions) {
    const auto [low, high] = std::ranges::minmax(positions);
    SmoothHistogram histogram(low, high, bandwidth_);
    for (const double position : positions) histogram.add(position);
    // Far values make the histogram too coarse, and are split off however few they are.
    const bool coarse = histogram.bandwidth() > 2 * bandwidth_;
    peaks_ = histogram.peaks(coarse ? Prominence{.share = 1} : least_);
    reach_ = tuning.sure_errors * histogram.bandwidth();
    if (coarse && peaks_.size() < 2) peaks_ = histogram.peaks(least_);
    if (peaks_.size() < 2 || (points.channels == 1 && !coarse)) return false;

    std::vector<Points> parts(peaks_.size(), no_points(points.channels));
    for (std::size_t i = 0; i < points.size(); ++i) {
      std::size_t part = 0;
      for (const Peak& peak : peaks_) part += positions[i] > peak.end ? 1 : 0;
      append_point(parts[part], points[i], 1);
    }
    for (const Points& part : parts) search(part);
    return true;
  }

  void keep_peaks(const Points& points, const Vector& positions) {
    for (const Peak& peak : peaks_) {
      const auto is_near = [&](std::size_t i) {
        return std::abs(positions[i] - peak.position) <= reach_;
      };
      modes_.push_back({points.channels == 1 ? Vector{peak.position} : mean_where(points, is_near),
                        peak.height, peak.saddle});
    }
  }

  double bandwidth_;
  Prominence least_;
  std::size_t parts_ = 0;
  std::vector<Mode> modes_;
  /// Along the axis that was tried last.
  std::vector<Peak> peaks_;
  double reach_ = 0;
};

}  // namespace

std::vector<Mode> density_peaks(const Points& points, double spread, const Prominence& least) {
  PeakSearch search(tuning.bandwidth * spread, least);
  search.search(points);
  return std::move(search).result();
}

bool is_peak_beside(const Points& points, const Vector& place, const Vector& neighbor,
                    double spread, const Prominence& least) {
  const double gap = std::sqrt(squared_gap(place, neighbor));
  const double reach = std::min(gap + 2 * spread, longest_way_in_spreads * spread);
  // A tube that holds most of a class's points.
  const double others = points.channels - 1;
  const double squared_radius = (others + 3 * std::sqrt(others)) * spread * spread;
  SmoothHistogram histogram(-reach, reach, tuning.bandwidth * spread);
  Vector axis(points.channels);
  for (int c = 0; c < points.channels; ++c) axis[c] = (neighbor[c] - place[c]) / gap;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double squared_distance = squared_gap(points[i], place);
    if (squared_distance > reach * reach + squared_radius) continue;
    double along = 0;
    for (int c = 0; c < points.channels; ++c) along += (points[i][c] - place[c]) * axis[c];
    if (squared_distance - along * along <= squared_radius) histogram.add(along);
  }
  return std::ranges::any_of(histogram.peaks(least), [&](const Peak& peak) {
    return std::abs(peak.position) <= tuning.least_gap * spread;
  });
}

}  // namespace isopleth::modes
