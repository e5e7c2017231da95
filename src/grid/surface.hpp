#pragma once

#include "grid/grid.hpp"

namespace isopleth {

inline constexpr int max_surface_degree = 6;

/// A polynomial in z, y and x, each of which runs from -1 to 1 across the image. So a surface that
/// was fitted on a reduced image serves the whole one.
struct Surface {
  struct Term {
    /// Of (z, y, x).
    std::array<int, 3> powers;
    double coefficient;
  };
  std::vector<Term> terms;
};

/// The weighted least-squares fit whose powers add up to at most `degree`. Values of weight 0 may
/// be anything. What the data leave open is made flat; with no data at all the surface is 0.
Surface fit_surface(const Grid<float>& values, const Grid<float>& weights, int degree,
                    const Execution& execution = {});

Grid<float> evaluate_surface(const Surface& surface, const Shape& shape,
                             const Execution& execution = {});

}  // namespace isopleth
