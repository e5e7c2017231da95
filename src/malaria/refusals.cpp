#include "malaria/refusals.hpp"

#include <fmt/core.h>

#include "isopleth/error.hpp"

namespace isopleth::smear {

void refuse_as_no_cell(std::string_view reason) {
  throw Error(fmt::format("this is no picture of one stained cell: {}", reason));
}

void refuse_as_no_smear(std::string_view reason) {
  throw Error(fmt::format("this is no stained thin smear: {}", reason));
}

void refuse_as_no_field(std::string_view reason) {
  refuse_as_no_smear(fmt::format("{}; for a picture of one cell, use the option cropped", reason));
}

void require_enough_cells(std::size_t count) {
  constexpr std::size_t fewest_cells = 10;
  if (count >= fewest_cells) return;
  throw Error(fmt::format(
      "too few cells: found {}, and it takes {} to tell what is normal among them; use a fuller "
      "field, or the option cropped for a picture of one cell",
      count, fewest_cells));
}

}  // namespace isopleth::smear
