#include "malaria/circles.hpp"

#include <cmath>
#include <numbers>

#include "grid/separable.hpp"
#include "malaria/colors.hpp"
#include "malaria/statistics.hpp"
#include "summary/quantile.hpp"

namespace isopleth::smear {
namespace {

constexpr double full_slope_rank = 0.6;

// Where the parabola through three values peaks, in steps from the middle one.
double parabola_peak(double before, double middle, double after) {
  return (after - before) / (2 * (2 * middle - before - after));
}

// Shares the vote among the four pixels around the point.
void cast_vote(Grid<float>& votes, float x, float y, float weight) {
  if (x < 0 || y < 0) return;
  const auto column = static_cast<std::int64_t>(x);
  const auto row = static_cast<std::int64_t>(y);
  if (column + 1 >= votes.width() || row + 1 >= votes.height()) return;
  const float right = x - static_cast<float>(column);
  const float lower = weight * (y - static_cast<float>(row));
  float* above = votes.row(row) + column;
  float* below = above + votes.width();
  above[0] += (weight - lower) * (1 - right);
  above[1] += (weight - lower) * right;
  below[0] += lower * (1 - right);
  below[1] += lower * right;
}

// Faint edges, such as those of a cell's pale middle, count less; the sharpest count no more.
float full_slope(const std::vector<EdgePoint>& edges) {
  std::vector<float> slopes;
  slopes.reserve(edges.size());
  for (const EdgePoint& edge : edges) slopes.push_back(edge.slope);
  return quantile(std::move(slopes), full_slope_rank);
}

double agreement_at(const std::vector<EdgePoint>& edges, const Shape& shape, float radius,
                    float full) {
  constexpr float bins_per_radius = 4;
  const float scale = bins_per_radius / radius;
  Grid<float> votes(scaled_shape(shape, scale), 0);
  for (const EdgePoint& edge : edges) {
    cast_vote(votes, (edge.x + radius * edge.dx) * scale, (edge.y + radius * edge.dy) * scale,
              edge.length * std::min(edge.slope, full));
  }
  const Grid<float> near = gaussian_blur(votes, 0.7, one_thread);
  const Grid<float> around = gaussian_blur(votes, 2, one_thread);
  double sum = 0;
  for (std::size_t i = 0, size = votes.size(); i < size; ++i) {
    const float peak = std::max(near[i] - around[i], 0.0F);
    sum += peak * peak * peak;
  }
  // A circle's peak grows with its radius. This leaves the length of the edges that agree.
  return sum / (radius * radius);
}

}  // namespace

std::vector<EdgePoint> find_edges(const Grid<float>& opacity, const Mask& view, double sigma) {
  constexpr float least_slope = 0.05F;
  const std::int64_t width = opacity.width();
  const Grid<float> smooth = gaussian_blur(opacity, sigma, one_thread);
  const auto along_x = [&](std::int64_t i) { return (smooth[i + 1] - smooth[i - 1]) / 2; };
  const auto along_y = [&](std::int64_t i) { return (smooth[i + width] - smooth[i - width]) / 2; };
  Grid<float> slopes(opacity.shape(), 0);
  for (std::int64_t i = width, end = std::ssize(slopes) - width; i < end; ++i)
    slopes[i] = std::sqrt(along_x(i) * along_x(i) + along_y(i) * along_y(i));

  std::vector<EdgePoint> edges;
  for (std::int64_t y = 2; y + 2 < opacity.height(); ++y) {
    for (std::int64_t x = 2; x + 2 < width; ++x) {
      const std::int64_t i = y * width + x;
      const float slope = slopes[i];
      if (slope < least_slope) continue;
      const float dx = along_x(i) / slope;
      const float dy = along_y(i) / slope;
      const auto step = [](float part) { return (part > 0.5F ? 1 : 0) - (part < -0.5F ? 1 : 0); };
      const std::int64_t ahead = step(dy) * width + step(dx);
      if (slope < slopes[i + ahead] || slope <= slopes[i - ahead]) continue;
      if (view[i + 2 * ahead] == 0 || view[i - 2 * ahead] == 0) continue;
      // The test passes a band as wide as the step reaches across the edge. That is wider on a
      // diagonal, which would get more votes.
      const float band = static_cast<float>(step(dx)) * dx + static_cast<float>(step(dy)) * dy;
      const float crest =
          band * static_cast<float>(parabola_peak(slopes[i - ahead], slope, slopes[i + ahead]));
      edges.push_back({static_cast<float>(x) + crest * dx, static_cast<float>(y) + crest * dy, dx,
                       dy, slope, 1 / band});
    }
  }
  return edges;
}

double common_radius(const std::vector<EdgePoint>& edges, const Shape& shape) {
  constexpr double smallest = 4;
  constexpr double ratio = 1.15;
  const double largest = static_cast<double>(std::min(shape.height, shape.width)) / 4;
  const float full = full_slope(edges);
  std::vector<double> agreements;
  const auto radius_at = [&](double step) { return smallest * std::pow(ratio, step); };
  for (int step = 0; radius_at(step) < largest; ++step)
    agreements.push_back(agreement_at(edges, shape, static_cast<float>(radius_at(step)), full));
  const auto best = std::ranges::max_element(agreements);
  if (best == agreements.end() || *best <= 0) return 0;
  // Cells of mixed sizes give a flat top, on which the very highest point is chance.
  constexpr std::ptrdiff_t steps_around = 2;
  const std::ptrdiff_t top = best - agreements.begin();
  double weights = 0;
  double steps = 0;
  for (auto step = std::max(top - steps_around, 0L);
       step < std::min(top + steps_around + 1, std::ssize(agreements)); ++step) {
    const double share = agreements[step] / *best;
    const double weight = share * share * share * share;
    weights += weight;
    steps += weight * static_cast<double>(step);
  }
  return radius_at(steps / weights);
}

Grid<float> center_votes(const std::vector<EdgePoint>& edges, const Shape& shape, float radius) {
  // In radii: small and oval cells, and those that a parasite has swollen.
  constexpr float nearest = 0.7F;
  constexpr float farthest = 1.5F;
  const double spread = 0.15 * radius;
  const float full = full_slope(edges);
  // The blurred votes of a whole circle add up to 1 at its center.
  const auto unit = static_cast<float>(spread / (std::sqrt(2 * std::numbers::pi) * radius));
  const auto steps = static_cast<int>((farthest - nearest) * radius);
  Grid<float> votes(shape, 0);
  for (const EdgePoint& edge : edges) {
    const float weight = unit * edge.length * std::min(edge.slope / full, 1.0F);
    for (int step = 0; step <= steps; ++step) {
      const float reach = nearest * radius + static_cast<float>(step);
      cast_vote(votes, edge.x + reach * edge.dx, edge.y + reach * edge.dy, weight);
    }
  }
  return gaussian_blur(votes, spread, one_thread);
}

}  // namespace isopleth::smear
