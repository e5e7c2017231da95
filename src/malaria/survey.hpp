#pragma once

#include <string_view>

#include "malaria/cells.hpp"
#include "malaria/lighting.hpp"

namespace isopleth::smear {

/// Where the cells of a field are, before any is judged.
struct FieldSurvey {
  /// On a reduced grid.
  Mask view;
  Lighting lighting;
  SeparatedCells cells;
};

/// Throws Error if the image shows no field of separate round cells, or too few of them.
FieldSurvey survey_field(const Colors& colors, std::string_view method, const Execution& execution);

[[noreturn]] void refuse_as_no_smear(std::string_view reason);
/// Throws Error unless there are enough cells to tell what is normal among them.
void require_enough_cells(std::size_t count);

}  // namespace isopleth::smear
