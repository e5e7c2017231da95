#include "grid/blur.hpp"

#include <cmath>

#include "grid/resample.hpp"
#include "grid/rows.hpp"

namespace isopleth {
namespace {

constexpr double gaussian_reach = 3.5;
constexpr double largest_direct_sigma = 6;
constexpr double reduced_sigma = 3;

std::vector<float> gaussian_weights(double sigma, std::int64_t length) {
  const std::int64_t radius = length == 1 ? 0 : std::lround(gaussian_reach * sigma);
  if (radius <= 0) return {1};
  const auto height = [sigma](std::int64_t offset) {
    return std::exp(-0.5 * static_cast<double>(offset * offset) / (sigma * sigma));
  };
  double total = 0;
  for (std::int64_t offset = -radius; offset <= radius; ++offset) total += height(offset);
  std::vector<float> weights;
  for (std::int64_t offset = -radius; offset <= radius; ++offset)
    weights.push_back(static_cast<float>(height(offset) / total));
  return weights;
}

std::int64_t mirrored_place(std::int64_t place, std::int64_t length) {
  while (place < 0 || place >= length) place = place < 0 ? -1 - place : 2 * length - 1 - place;
  return place;
}

// Blurs along z or y, and then each row along x while it is in the cache.
Grid<float> blur_across_and_along(const Grid<float>& grid, int axis, double sigma, double sigma_x,
                                  const Execution& execution) {
  const std::int64_t width = grid.width();
  const std::int64_t length = length_of(grid.shape(), axis);
  const std::vector<float> across = gaussian_weights(sigma, length);
  const std::vector<float> along = gaussian_weights(sigma_x, width);
  const std::int64_t margin = std::ssize(along) / 2;
  Grid<float> result(grid.shape());
  for_ranges(grid.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    std::vector<float> padded(width + 2 * margin);
    std::vector<const float*> rows(across.size());
    std::vector<const float*> shifted(along.size());
    for (std::size_t k = 0; k < along.size(); ++k) shifted[k] = padded.data() + k;
    for (std::int64_t row = first; row < last; ++row) {
      const RowLine line(grid.shape(), axis, row);
      for (std::int64_t k = 0; k < std::ssize(rows); ++k) {
        const std::int64_t place = mirrored_place(line.place + k - std::ssize(rows) / 2, length);
        rows[k] = grid.row(line.row(place, grid.height()));
      }
      float* middle = margin == 0 ? result.row(row) : padded.data() + margin;
      add_weighted_rows(rows.data(), across, width, middle);
      if (margin == 0) continue;
      for (std::int64_t k = 0; k < margin; ++k) {
        middle[-1 - k] = middle[mirrored_place(-1 - k, width)];
        middle[width + k] = middle[mirrored_place(width + k, width)];
      }
      add_weighted_rows(shifted.data(), along, width, result.row(row));
    }
  });
  return result;
}

Grid<float> blur_directly(const Grid<float>& grid, const PerAxis& sigma,
                          const Execution& execution) {
  Grid<float> result = blur_across_and_along(grid, axis_y, sigma[1], sigma[2], execution);
  if (gaussian_weights(sigma[0], grid.depth()).size() == 1) return result;
  return blur_across_and_along(result, axis_z, sigma[0], 0, execution);
}

}  // namespace

Grid<float> gaussian_blur(const Grid<float>& grid, const PerAxis& sigma,
                          const Execution& execution) {
  Shape reduced = grid.shape();
  PerAxis remaining = sigma;
  for (const int axis : {axis_z, axis_y, axis_x}) {
    if (sigma[axis] <= largest_direct_sigma) continue;
    const auto from = static_cast<double>(length_of(reduced, axis));
    const double to = std::ceil(from * reduced_sigma / sigma[axis]);
    length_along(reduced, axis) = std::lround(to);
    // Reducing and enlarging add variances of 1/12 and 1/6 of a reduced pixel squared.
    const double scaled = sigma[axis] * to / from;
    remaining[axis] = to == from ? scaled : std::sqrt(scaled * scaled - 0.25);
  }
  if (reduced == grid.shape()) return blur_directly(grid, remaining, execution);
  return resample(blur_directly(resample(grid, reduced, execution), remaining, execution),
                  grid.shape(), execution);
}

Grid<float> gaussian_blur_within(const Grid<float>& grid, const Mask& mask, const PerAxis& sigma,
                                 const Execution& execution) {
  if (mask.empty()) return gaussian_blur(grid, sigma, execution);
  Grid<float> values(grid.shape());
  Grid<float> weights(grid.shape());
  std::transform(grid.begin(), grid.end(), mask.begin(), values.begin(),
                 [](float value, std::uint8_t inside) { return inside != 0 ? value : 0; });
  std::ranges::transform(mask, weights.begin(),
                         [](std::uint8_t inside) { return inside != 0 ? 1.0F : 0.0F; });
  values = gaussian_blur(values, sigma, execution);
  weights = gaussian_blur(weights, sigma, execution);
  std::transform(values.begin(), values.end(), weights.begin(), values.begin(),
                 [](float sum, float weight) { return weight > 0 ? sum / weight : 0; });
  return values;
}

}  // namespace isopleth
