#pragma once

// What tells an object from its ground: the classes of its colors, a closed edge, and the marks.

#include <optional>
#include <span>

#include "extract/view.hpp"
#include "regions/part_graph.hpp"

namespace isopleth::cutout {

/// The colors along the direction in which the box's middle differs from its surroundings: above 0
/// on the middle's side, in about log odds.
Grid<float> contrast_field(const View& view, const merging::Features& colors);

struct EdgeEvidence {
  /// For each cell, the share of the outlines that hold it.
  Grid<float> chances;
  /// The mean cosine between their normals and the fall of the contrast; 0 if there is no edge.
  float alignment = 0;
};
EdgeEvidence edge_evidence(const View& view, const Grid<float>& contrast);

struct ClassEvidence {
  /// Each cell's chance to be the object: by the part that it lies in, and by its own class.
  Grid<float> by_part;
  Grid<float> by_class;
  /// From 0 if object and ground have the same classes, to 1 if they share none.
  float separation = 0;
};
/// `classes`, of any size, covers the view's window and replaces the color classes; it may be
/// empty.
ClassEvidence class_evidence(const View& view, const merging::Appearance& appearance,
                             const EdgeEvidence& edges, const Grid<std::uint16_t>& classes,
                             int threads);

/// How well a figure stands out.
struct Salience {
  /// As in the two kinds of evidence, and the IoU of their chances.
  float alignment = 0;
  float separation = 0;
  float agreement = 0;
  /// The classes' share of the vote.
  float trust = 0;
  /// The logarithm of the ground's variance over the figure's squared contrast.
  float clutter = 0;
  /// The mean of `View::remoteness` along the outline.
  float remoteness = 0;
  /// How evenly steep the outline is, from 0 to 1.
  float closure = 0;
};

/// The object in a view. It has no cells if the view is plain.
struct Figure {
  Mask cells;
  Salience salience;
};
/// With a point, the figure is one piece.
Figure find_figure(const View& view, const Grid<std::uint16_t>& classes,
                   const std::optional<Index>& point, int threads);

/// Of the pieces, connected by sides or corners, keeps the one that holds the element `at`, if any
/// does, or else the largest.
void keep_one_piece(Mask& mask, std::optional<std::size_t> at);

/// An object at the image's own resolution.
struct Found {
  Patch object;
  Salience salience;
};
/// The object in a box: one piece without holes, which holds the point if there is one. `method`
/// is that of `ExtractOptions`.
Found find_object(const Scan& scan, const Box& box, const std::optional<Index>& point,
                  const std::string& method, const Execution& execution);

/// The figure that one cube around a point holds.
struct Trial {
  Box bounds;
  TrialFeatures features;
};
/// Tries cubes of all sizes.
std::vector<Trial> try_cubes(const Scan& scan, const Index& point, const Execution& execution);
/// The mean of the bounds, by their odds. There must be a trial.
Box expected_bounds(std::span<const Trial> trials, const TrialFeatures& weights);
/// As `find_object`, in a box such as a user would draw around the object at a point.
Found find_at_point(const Scan& scan, const Index& point, std::span<const Trial> trials,
                    const std::string& method, const Execution& execution);

/// Of two boxes that overlap.
double box_iou(const Box& a, const Box& b);

struct Click {
  Index at;
  bool inside;
};

/// The object with the corrections of the clicks.
Patch obey_clicks(const Scan& scan, const Patch& found, std::span<const Click> clicks, int threads);

}  // namespace isopleth::cutout
