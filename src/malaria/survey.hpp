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

}  // namespace isopleth::smear
