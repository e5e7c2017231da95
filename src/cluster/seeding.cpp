#include "cluster/seeding.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "cluster/safe_scale.hpp"

namespace isopleth {
namespace {

/// For points so much closer to each other than to an outlier that their distances vanish.
std::size_t first_point_off_centers(const Points& points, const Points& centers) {
  for (std::size_t index = 0; index < points.size(); ++index) {
    std::size_t center = 0;
    while (center < centers.size() && !std::ranges::equal(points[index], centers[center])) ++center;
    if (center == centers.size()) return index;
  }
  return 0;
}

}  // namespace

double RandomStream::next() {
  state_ += 0x9e3779b97f4a7c15;
  std::uint64_t bits = (state_ ^ (state_ >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

std::size_t RandomStream::draw(std::span<const double> masses) {
  double left = next() * std::accumulate(masses.begin(), masses.end(), 0.0);
  std::size_t drawn = 0;
  for (std::size_t index = 0; index < masses.size() && left >= 0; ++index) {
    if (masses[index] > 0) drawn = index;
    left -= masses[index];
  }
  return drawn;
}

void add_seeds(const PointBlocks& blocks, Points& centers, std::size_t k, RandomStream* random) {
  const Points& points = blocks.points();
  const auto pick = [&](std::span<const double> masses) -> std::size_t {
    return random ? random->draw(masses) : std::ranges::max_element(masses) - masses.begin();
  };
  if (centers.size() == 0) append_point(centers, points[pick(points.weights)]);

  Assignment nearest;
  blocks.assign(centers, nearest);
  while (centers.size() < k) {
    const std::size_t block = pick(nearest.block_errors);
    const std::size_t first = block * points_per_block;
    std::array<double, points_per_block> errors{};
    for (std::size_t lane = 0; lane < points_per_block; ++lane) {
      errors[lane] = blocks.weights(block)[lane] * nearest.squared_distances[first + lane];
    }
    const std::size_t seed = nearest.block_errors[block] > 0
                                 ? first + pick(errors)
                                 : first_point_off_centers(points, centers);
    append_point(centers, points[seed]);
    if (centers.size() < k) blocks.approach(points[seed], nearest);
  }
}

Centers topped_up(const Points& points, const Centers& starts, std::size_t k,
                  const Execution& execution) {
  if (starts.size() >= k) return starts;
  const SafeScale scale(points);
  Effort effort(execution);
  Points centers = scale.scaled(starts);
  add_seeds(PointBlocks(scale.points(), effort), centers, k, nullptr);
  return scale.restored(centers);
}

}  // namespace isopleth
