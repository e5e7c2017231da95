#include "malaria/grids.hpp"

namespace isopleth::smear {

std::vector<float> values_inside(const Grid<float>& grid, const Mask& mask, std::size_t step) {
  std::vector<float> values;
  for (std::size_t i = 0, size = grid.size(); i < size; i += step) {
    if (mask[i] != 0) values.push_back(grid[i]);
  }
  return values;
}

}  // namespace isopleth::smear
