#pragma once

// The numbers of `extract`. They serve images and volumes of every kind. bench/fit_extract.cpp
// fits each group of weights, and takes it as an array of floats.

namespace isopleth::cutout {

/// Of the figure that a cube around a point holds.
struct TrialFeatures {
  // As in `Salience`, but the remoteness is squared.
  float alignment = 0;
  float separation = 0;
  float agreement = 0;
  float trust = 0;
  float closure = 0;
  float clutter = 0;
  float remoteness = 0;
  // How many cubes find it, how far off its middle the point is, and whether it is a speck or fills
  // the image.
  float repeats = 0;
  float offset = 0;
  float smallness = 0;
  float largeness = 0;
  // A figure with a crisp outline closely around it is the core of that one.
  float rim = 0;
};

struct BoxWeights {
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
  float variance_tree_share = 0.4F;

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

  // Pixels follow their color by this much, if the two sides differ by more than so many variances.
  float snap_gain = 3;
  float snap_doubt = 8;
};

struct ClickWeights {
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

struct Tuning {
  BoxWeights box;
  // The log odds that a cube's figure is the object at the point.
  TrialFeatures trial{15.6F, 2.5F, 3.6F, -2.6F, 9.4F, -0.27F, -4.1F, 2.2F, -9.4F, -50, -4.6F, -8};

  // The `Salience::clutter` of a figure that lies 8 deviations off its ground.
  float plain_ground = -3.66F;

  // Below this product of alignment, separation and agreement, noise does as well.
  float least_salience = 0.15F;

  // A click reaches so many radii of the object, or so many times its distance from the outline.
  float click_reach = 1.5F;
  float click_depths = 4;
  ClickWeights click;
};

}  // namespace isopleth::cutout
