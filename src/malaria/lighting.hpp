#pragma once

#include <string_view>

#include "grid/surface.hpp"
#include "malaria/colors.hpp"
#include "malaria/statistics.hpp"

namespace isopleth::smear {

/// The light that passes the bare slide. Dividing by it undoes vignetting and white balance.
struct Lighting {
  std::array<Surface, 3> background;
  /// The shares of green light that the bare slide and the cells absorb.
  TwoClasses absorbed;
};

/// Alternates between clustering the pixels into slide and cells, and fitting the slide's.
Lighting measure_lighting(const Colors& colors, const Mask& view, std::string_view method);

/// The share of the background's light that each pixel absorbs; 0 outside the view.
Grid<float> absorption(const Grid<float>& plane, const Surface& background, const Mask& view);

/// The absorbed green light, scaled so that the slide is 0 and a typical cell 1.
Grid<float> cell_opacity(const Grid<float>& green_plane, const Lighting& lighting,
                         const Mask& view);

}  // namespace isopleth::smear
