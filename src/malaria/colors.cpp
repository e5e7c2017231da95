#include "malaria/colors.hpp"

#include <cmath>

#include "spatial/extremes.hpp"
#include "spatial/resample.hpp"

namespace isopleth::smear {

Shape scaled_shape(const Shape& shape, double scale) {
  const auto scaled = [scale](std::int64_t length) {
    return std::max(1L, std::lround(static_cast<double>(length) * scale));
  };
  return {.height = scaled(shape.height), .width = scaled(shape.width)};
}

Colors resample_colors(const Colors& colors, const Shape& shape, const Execution& execution) {
  return {resample(colors[red], shape, execution), resample(colors[green], shape, execution),
          resample(colors[blue], shape, execution)};
}

Mask shrunk(const Mask& mask, std::int64_t reach) {
  if (std::ranges::find(mask, 0) == mask.end()) return mask.clone();
  const Grid<float> inside = sliding_minimum(
      grid_of(mask.shape(), [&](std::size_t i) { return mask[i]; }), {0, reach, reach}, one_thread);
  return mask_where(mask.shape(), [&](std::size_t i) { return inside[i] > 0; });
}

std::vector<float> values_inside(const Grid<float>& grid, const Mask& mask, std::size_t step) {
  std::vector<float> values;
  for (std::size_t i = 0, size = grid.size(); i < size; i += step) {
    if (mask[i] != 0) values.push_back(grid[i]);
  }
  return values;
}

}  // namespace isopleth::smear
