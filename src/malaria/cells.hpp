#pragma once

#include <functional>
#include <numbers>
#include <span>
#include <vector>

#include "grid/moments.hpp"
#include "malaria/parameters.hpp"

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

inline constexpr float disc_area = std::numbers::pi_v<float> * outline_radius * outline_radius;

struct CellOutline {
  Moments moments;
  /// How much of a circle surrounds it, from 0 to about 1.
  float roundness = 0;
  Box box;
};

/// On a grid in which cells have the outline radius.
struct SeparatedCells {
  /// Label n is `outlines[n - 1]`.
  Grid<std::uint32_t> labels;
  std::vector<CellOutline> outlines;
  /// The share of what is opaque that belongs to a cell with votes.
  float explained = 0;
};

/// Everything of a cell's size and shape that lies mostly in view, touching or not.
/// `contrast` is the share of light that is absorbed at opacity 1.
SeparatedCells separate_cells(const Grid<float>& opacity, const Mask& view, float contrast);

/// Each cell's number from 1, or 0 for a cell that is to be dropped. Cells of one number become
/// one.
void renumber_cells(SeparatedCells& cells, std::span<const std::uint32_t> numbers);

/// Two cells that touch.
struct Neighbors {
  std::size_t first;
  std::size_t second;
  /// Of both, and of all that was joined to them.
  Moments together;
  /// The pixels along which they touch.
  std::span<const std::size_t> border;
};

/// Joins the neighbors that are one cell. Returns each former cell's new number.
std::vector<std::uint32_t> join_cells(SeparatedCells& cells,
                                      const std::function<bool(const Neighbors&)>& are_one);

}  // namespace isopleth::smear
