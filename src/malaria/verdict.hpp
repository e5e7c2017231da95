#pragma once

#include <optional>
#include <span>
#include <vector>

#include "malaria/signs.hpp"

namespace isopleth::smear {

/// Compares each cell with the others of its field. A score of 1 or more means infected; what is
/// no red cell gets none.
std::vector<std::optional<float>> score_cells(std::span<const Signs> cells);

/// For a cell that has no field.
float score_alone(const Signs& cell);

}  // namespace isopleth::smear
