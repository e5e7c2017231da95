#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "malaria/cells.hpp"

namespace isopleth::smear {

inline constexpr float disc_area = std::numbers::pi_v<float> * outline_radius * outline_radius;

struct CellSeed {
  std::int64_t x;
  std::int64_t y;
  float votes;
};

/// Calls `visit(index, distance in radii)` for the pixels within `reach` radii of the seed.
template <class Visit>
void for_disc(const Shape& shape, const CellSeed& seed, float reach, Visit visit) {
  const auto pixels = static_cast<std::int64_t>(reach * outline_radius);
  for (std::int64_t y = std::max(seed.y - pixels, 0L);
       y <= std::min(seed.y + pixels, shape.height - 1); ++y) {
    for (std::int64_t x = std::max(seed.x - pixels, 0L);
         x <= std::min(seed.x + pixels, shape.width - 1); ++x) {
      const std::int64_t squared = (x - seed.x) * (x - seed.x) + (y - seed.y) * (y - seed.y);
      const float distance = std::sqrt(static_cast<float>(squared)) / outline_radius;
      if (distance <= reach) visit(y * shape.width + x, distance);
    }
  }
}

/// The peaks of the votes, strongest first, that lie on a cell and apart from each other.
std::vector<CellSeed> find_seeds(const Grid<float>& votes, const Mask& opaque);

/// Adds the pale middles of cells: holes next to a seed, as opposed to gaps between cells.
void fill_pale_middles(Mask& opaque, const std::vector<CellSeed>& seeds);

/// Neighbors meet halfway, or where light shows between them.
Grid<std::uint32_t> grow_seeds(const std::vector<CellSeed>& seeds, const Grid<float>& opacity,
                               const Mask& opaque);

}  // namespace isopleth::smear
