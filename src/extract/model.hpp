#pragma once

// What tells an object from its ground: the classes of its colors, a closed edge, and the marks.

#include <optional>
#include <span>

#include "extract/view.hpp"
#include "regions/part_graph.hpp"

namespace isopleth::cutout {

/// The numbers that were chosen by their scores. They serve images and volumes of every kind.
struct Tuning {
  // Tracing edges. The blur is in half sides of the box; stiffness and pull are those of
  // `RaySearch`.
  float edge_blur = 0.045F;
  float stiffness = 2;
  float pull = 1;
  // The log odds of an outline: by its mean cosine with the gradient, the logarithm of its drop,
  // and the squares by which it misses the usual size and the box's middle.
  float alignment_weight = 10;
  float drop_weight = 1;
  float usual_size = 0.7F;
  float size_weight = 2;
  float shift_weight = 6;

  // The log odds of a part: by its classes, its place in the box, and the edges' vote.
  float class_weight = 2;
  float place_weight = 2.5F;
  float vote_weight = 1;
  // An object whose middle has one lightness, such as a lesion, should keep to its colors. One with
  // many, such as a car, needs the benefit of the doubt, and colors that count only nearby.
  float plain_bias = -0.5F;
  float varied_bias = 0.45F;
  float local_share = 0.5F;

  // The log odds of trusting the classes rather than the edges: by the logarithms of how sharp
  // their outline is, and of how much steeper than the rest of the view.
  float trust_bias = -3.6F;
  float trust_sharpness = 3;
  float trust_prominence = 2;
  // Both vote from -1 to 1. The classes' vote also counts a cell's own class and its contrast.
  float cell_weight = 0.85F;
  float contrast_weight = 0.58F;
  float class_bias = -0.28F;
  float edge_bias = 0.08F;

  // The log odds of a figure found around a point, by the members of `Salience` ...
  float by_alignment = 15.6F;
  float by_separation = 2.5F;
  float by_agreement = 3.6F;
  float by_trust = -2.6F;
  float by_closure = 9.4F;
  float by_clutter = -0.27F;
  float by_remoteness = -4.1F;
  // ... and by how many cubes find it, how far off its middle the point is, and whether it is a
  // speck or fills the image.
  float by_repeats = 2.2F;
  float by_offset = -9.4F;
  float by_smallness = -50;
  float by_largeness = -4.6F;
  // A figure with a crisp outline closely around it is the core of that one.
  float by_rim = -8;

  // Below this product of alignment, separation and agreement, noise does as well.
  float least_salience = 0.15F;

  // Pixels follow their color by this much, if the two sides differ by more than so many variances.
  float snap_gain = 3;
  float snap_doubt = 8;

  // A click reaches so many radii of the object, or so many times its distance from the outline.
  float click_reach = 1.5F;
  float click_depths = 4;
  // The log odds that a pixel is as wrong as a click: at the click; by the pixel's depth and its
  // distance; by how much more it is like the click than like its side; by how much more than the
  // click it leans to the other side; and by its distance from the click's color.
  float inside_bias = 2.45F;
  float outside_bias = 2.15F;
  float by_distance = -2.5F;
  float by_likeness = 0.5F;
  float by_lean = 0.55F;
  float by_unlikeness = -2;
  // Where the outline is clear, errors are compact: for each further depth of the click.
  float by_spread = -1.5F;
};
inline constexpr Tuning tuning;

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

/// A box around the object at a point. Cubes of many sizes are tried, and each figure counts by how
/// well it stands out and how many cubes find it.
Box box_around_point(const Scan& scan, const Index& point, const Execution& execution);

struct Click {
  Index at;
  bool inside;
};

/// The object with the corrections of the clicks.
Patch obey_clicks(const Scan& scan, const Patch& found, std::span<const Click> clicks, int threads);

}  // namespace isopleth::cutout
