#include "cluster/modes/density_peaks.hpp"

#include <algorithm>
#include <cmath>

#include "cluster/clustering.hpp"

namespace isopleth::modes {
namespace {

constexpr std::size_t most_parts = 96;
constexpr int most_channel_axes = 4;
constexpr double bandwidth_in_spreads = 0.6;
constexpr double longest_way_in_spreads = 100;
// A mode's center is the mean of the points within this many bandwidths of its peak.
constexpr double center_reach = 3;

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
    const Axes axes = axes_of(points);
    if (cut(points, project(points, axes.to_farthest))) return;
    const Vector positions = project(points, axes.principal);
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
    Profile profile(low, high, bandwidth_);
    for (const double position : positions) profile.add(position);
    // Far values make the profile too coarse, and are split off however few they are.
    const bool coarse = profile.bandwidth() > 2 * bandwidth_;
    peaks_ = profile.peaks(coarse ? Prominence{.share = 1} : least_);
    reach_ = center_reach * profile.bandwidth();
    if (coarse && peaks_.size() < 2) peaks_ = profile.peaks(least_);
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
  PeakSearch search(bandwidth_in_spreads * spread, least);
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
  Profile profile(-reach, reach, bandwidth_in_spreads * spread);
  Vector axis(points.channels);
  for (int c = 0; c < points.channels; ++c) axis[c] = (neighbor[c] - place[c]) / gap;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double squared_distance = squared_gap(points[i], place);
    if (squared_distance > reach * reach + squared_radius) continue;
    double along = 0;
    for (int c = 0; c < points.channels; ++c) along += (points[i][c] - place[c]) * axis[c];
    if (squared_distance - along * along <= squared_radius) profile.add(along);
  }
  return std::ranges::any_of(profile.peaks(least), [&](const Peak& peak) {
    return std::abs(peak.position) <= 1.5 * spread;
  });
}

}  // namespace isopleth::modes
