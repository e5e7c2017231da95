#pragma once

// Cells are found by their outlines: each point of an edge votes for a center on its darker side.

#include <vector>

#include "grid/grid.hpp"

namespace isopleth::smear {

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

}  // namespace isopleth::smear
