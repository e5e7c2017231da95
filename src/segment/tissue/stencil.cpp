#include "segment/tissue/stencil.hpp"

#include <cmath>

namespace isopleth {

std::vector<Neighbor> stencil_of(const Shape& shape, const PerAxis& spacing, std::int64_t lag) {
  constexpr double least_weight = 0.1;
  const std::array lengths{shape.depth, shape.height, shape.width};
  double finest = HUGE_VAL;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (lengths[axis] > 1) finest = std::min(finest, spacing[axis]);
  }
  const double reach = finest * static_cast<double>(lag);
  std::array<std::int64_t, 3> steps{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    steps[axis] = lengths[axis] > 1 ? std::max(1L, std::lround(reach / spacing[axis])) : 1;

  std::vector<Neighbor> stencil;
  for (int place = 0; place < 27; ++place) {
    const std::array offset{(place / 9 - 1) * steps[0], (place / 3 % 3 - 1) * steps[1],
                            (place % 3 - 1) * steps[2]};
    const auto zeros = std::ranges::count(offset, 0);
    if (zeros == 0 || zeros == 3) continue;
    if (!lies_in(shape, std::abs(offset[0]), std::abs(offset[1]), std::abs(offset[2]))) continue;
    double squared = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double distance = static_cast<double>(offset[axis]) * spacing[axis] / reach;
      squared += distance * distance;
    }
    if (1 / squared >= least_weight)
      stencil.push_back({offset[0], offset[1], offset[2], static_cast<float>(1 / squared)});
  }
  return stencil;
}

}  // namespace isopleth
