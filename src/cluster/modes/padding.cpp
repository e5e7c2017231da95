#include "cluster/modes/padding.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/clustering.hpp"
#include "cluster/modes/boundaries.hpp"
#include "cluster/modes/uneven_classes.hpp"
#include "summary/quantile.hpp"

namespace isopleth::modes {
namespace {

// Less than this is an object on a plain background, not an image with padding.
constexpr double least_padded_share = 0.03;

bool has_little_else(const Survey& survey) {
  return static_cast<double>(survey.pixels.size()) <=
         least_padded_share * static_cast<double>(survey.count);
}

std::size_t padding_index(const Points& points, const Survey& survey) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    if (squared_gap(points[i], *survey.constant) < squared_gap(points[best], *survey.constant))
      best = i;
  }
  return best;
}

}  // namespace

bool is_padded(const Points& points, const Survey& survey) {
  if (!survey.constant) return false;
  if (points.channels == 1) {
    const std::size_t index = padding_index(points, survey);
    if (index != 0 && index + 1 != points.size()) return false;
  }
  if (survey.pixels.empty()) return true;
  constexpr double nearest_share = 0.03;
  constexpr double least_relative_distance = 0.1;
  Vector squares;
  for (const Neighborhood& pixel : survey.pixels)
    squares.push_back(squared_gap(pixel.value(), *survey.constant));
  const double nearest_square = quantile(squares, nearest_share);
  const double typical_square = quantile(squares, 0.5);
  const double least_ratio = least_relative_distance * least_relative_distance;
  // Neither faint noise on the constant, nor a dim background beside it, is apart from it.
  return nearest_square > 2 * survey.step * survey.step &&
         nearest_square >= least_ratio * typical_square &&
         typical_square >= least_ratio * quantile(squares, 0.9);
}

Clustering padded_classes(const Points& points, const Survey& survey, FitSettings settings) {
  const std::size_t index = padding_index(points, survey);
  Points rest = no_points(points.channels);
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (i != index) append_point(rest, points[i], points.weights[i]);
  }
  Clustering classes;
  if (has_little_else(survey) || settings.k.value_or(3) <= 2) {
    classes.centers = {mean_of(rest)};
    classes.basis = "The other pixels form one class.";
  } else {
    if (settings.k) --*settings.k;
    classes = uneven_classes(rest, survey.pixels, survey, settings);
  }
  classes.basis = "A constant background is a class of its own. " + classes.basis;
  if (points.channels > 1) {
    classes.centers.push_back(*survey.constant);
    if (!classes.penalties.empty()) classes.penalties.push_back(0);
    return classes;
  }
  const std::size_t below = index == 0 ? 0 : index - 1;
  classes.thresholds.push_back(std::midpoint(points.values[below], points.values[below + 1]));
  classes.centers.push_back({points.values[index]});
  std::ranges::sort(classes.thresholds);
  std::ranges::sort(classes.centers);
  return classes;
}

}  // namespace isopleth::modes
