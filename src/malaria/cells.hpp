#pragma once

#include <vector>

#include "grid/grid.hpp"

namespace isopleth::smear {

// Cells are found by their outlines: each point of an edge votes for a center on its darker side.

struct EdgePoint {
  float x;
  float y;
  /// The unit vector toward the darker side.
  float dx;
  float dy;
  /// The rise of opacity per pixel.
  float slope;
  /// How much of the edge it stands for, in pixels.
  float length;
};

/// The crests of the gradient inside the view, after a blur of `sigma` pixels.
std::vector<EdgePoint> find_edges(const Grid<float>& opacity, const Mask& view, double sigma);

/// The radius at which the edges agree best on their centers; 0 if they never do.
double common_radius(const std::vector<EdgePoint>& edges, const Shape& shape);

/// For each pixel, about how much of a circle of roughly this radius surrounds it, from 0 to 1.
Grid<float> center_votes(const std::vector<EdgePoint>& edges, const Shape& shape, float radius);

/// The radius, in pixels, that cells have in the grids given to `separate_cells`.
inline constexpr float outline_radius = 12;

/// The smallest radius in the image at which a ring's chromatin, a tenth of it, still shows.
inline constexpr double least_useful_radius = 8;

struct CellOutline {
  /// The centroid.
  float x = 0;
  float y = 0;
  float area = 0;
  /// How much of a circle surrounds it, from 0 to about 1.
  float roundness = 0;
  Box box;
};

struct SeparatedCells {
  /// Label n is `outlines[n - 1]`.
  Grid<std::uint32_t> labels;
  std::vector<CellOutline> outlines;
  /// The share of what is opaque that belongs to a cell.
  float explained = 0;
};

/// Everything of a cell's size and shape that lies mostly in view, touching or not.
/// `contrast` is the share of light that is absorbed at opacity 1.
SeparatedCells separate_cells(const Grid<float>& opacity, const Mask& view, float contrast);

}  // namespace isopleth::smear
