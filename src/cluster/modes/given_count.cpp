#include "cluster/modes/given_count.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/algorithms.hpp"
#include "cluster/clustering.hpp"
#include "cluster/modes/geometry.hpp"

namespace isopleth::modes {
namespace {

std::vector<Points> points_by_class(const Points& points, const Clustering& classes) {
  std::vector<Points> parts(classes.centers.size(), no_points(points.channels));
  for (std::size_t i = 0; i < points.size(); ++i) {
    const std::size_t label = classes.thresholds.empty()
                                  ? nearest(classes.centers, points[i], classes.penalties)
                                  : std::ranges::lower_bound(classes.thresholds, points.values[i]) -
                                        classes.thresholds.begin();
    append_point(parts[label], points[i], points.weights[i]);
  }
  return parts;
}

// Returns false if no class has two points.
bool divide_widest(const Points& points, Clustering& classes, FitSettings settings) {
  const std::vector<Points> parts = points_by_class(points, classes);
  Vector errors;
  for (const Points& part : parts)
    errors.push_back(part.size() > 1 ? squared_error(part, {mean_of(part)}) : -1);
  const std::ptrdiff_t widest = std::ranges::max_element(errors) - errors.begin();
  if (parts[widest].size() < 2) return false;

  settings.k = 2;
  const Centers halves = kmeans_start(parts[widest], settings);
  classes.centers[widest] = halves.back();
  classes.centers.insert(classes.centers.begin() + widest, halves.front());
  if (!classes.penalties.empty()) {
    classes.penalties.insert(classes.penalties.begin() + widest, double{classes.penalties[widest]});
  }
  if (!classes.thresholds.empty()) {
    classes.thresholds.insert(classes.thresholds.begin() + widest,
                              std::midpoint(halves.front()[0], halves.back()[0]));
  }
  return true;
}

}  // namespace

void keep_strongest(Centers& levels, std::size_t count) {
  constexpr double crowding_gap = 0.6;
  while (levels.size() > count) {
    const Vector gaps = gaps_to_next(levels);
    // Of the closest pair, this finds the weaker.
    const auto closest = std::min_element(gaps.rbegin(), gaps.rend());
    const bool crowds = *closest < crowding_gap * usual_gap(levels);
    levels.erase(levels.end() - 1 - (crowds ? closest - gaps.rbegin() : 0));
  }
}

Clustering with_given_count(const Points& points, Clustering classes, const FitSettings& settings) {
  const std::size_t count = settings.k.value();
  const std::size_t found = classes.centers.size();
  // With under half the classes found, little would be left of them.
  if (found > 1 && 2 * found >= count) {
    while (classes.centers.size() < count && divide_widest(points, classes, settings)) {
    }
  }
  const auto is_empty = [](const Points& part) { return part.size() == 0; };
  if (classes.centers.size() != count ||
      std::ranges::any_of(points_by_class(points, classes), is_empty)) {
    classes = solve_kmeans(points, {}, settings);
  }
  classes.basis = "The number of classes was given.";
  return classes;
}

}  // namespace isopleth::modes
