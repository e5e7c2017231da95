#include "malaria/colors.hpp"

#include "grid/separable.hpp"

namespace isopleth::smear {

Colors resample_colors(const Colors& colors, const Shape& shape, const Execution& execution) {
  return {resample(colors[red], shape, execution), resample(colors[green], shape, execution),
          resample(colors[blue], shape, execution)};
}

}  // namespace isopleth::smear
