#pragma once

// The numbers of `extract`. They serve images and volumes of every kind. bench/fit_extract.cpp
// fits each group of weights, and takes it as an array of floats.

#include <array>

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

/// The weights that can be fitted.
struct Tuning {
  BoxWeights box;
  // The log odds that a cube's figure is the object at the point.
  TrialFeatures trial{15.6F, 2.5F, 3.6F, -2.6F, 9.4F, -0.27F, -4.1F, 2.2F, -9.4F, -50, -4.6F, -8};
  ClickWeights click;
};

/// How many cells a view has.
struct Detail {
  double image_cells;
  double volume_cells;
  /// Only a few pixels of each cell are read. Such a view cannot be drawn.
  bool sampled = false;
};

/// The numbers that were set by hand.
struct Parameters {
  // Views.

  /// For the object itself, for a cube around a point, and for a corrective click.
  Detail final_detail{30'000, 64'000};
  Detail trial_detail{8'000, 16'000, true};
  Detail click_detail{8'000, 30'000};
  /// Cells for each pixel, along an axis.
  double most_zoom = 4;
  /// Of a box, on each side: the ground that a view shows around it.
  double ground_margin = 0.15;
  /// The factor on `View::remoteness` toward a side at which the image may cut the object off.
  float cut_remoteness = 0.5F;

  // Edges.

  /// In the contrast field, a cell is the object's by `middle_level - middle_fall * remoteness`,
  /// within 0 and 1.
  double middle_level = 3.0;
  int middle_fall = 4;
  /// The ellipses from which rays start, in half sides of the box.
  std::array<double, 3> start_sizes{0.4, 0.6, 0.8};
  float start_shift = 0.2F;
  /// As in `RaySearch`: around such an ellipse, and then around that of the first outline.
  float first_nearest = 0.5F;
  float first_farthest = 1.7F;
  float second_nearest = 0.65F;
  float second_farthest = 1.5F;
  /// In cells: the least distance over which an outline's slope is taken.
  float least_slope_step = 0.5F;
  /// Reaching beyond the box costs this many times as much as missing its middle.
  int overhang_weight = 5;
  /// An outline with less of the best one's odds does not vote.
  float least_vote = 0.1F;

  // Classes.

  /// In cells: the blur of the gradient whose basins are the parts.
  double part_smoothing = 1;
  int color_classes = 64;
  /// For a given method that does not find its own number of classes.
  int method_classes = 16;
  /// A share added to every class, so that a rare one proves little.
  float unseen_class_share = 0.003F;
  /// The box's half side counts as this many standard deviations of color in the local classes.
  float local_class_reach = 0.7F;
  /// The box's middle, and the standard deviations of lightness at which it is plain and varied.
  float core_remoteness = 0.3F;
  float plain_spread = 10;
  float varied_spread = 15;
  /// Scores are about log odds of being the object. The place alone gives even odds at this
  /// remoteness.
  float even_remoteness = 0.5F;
  float highest_score = 1.5F;
  float lowest_score = -2;
  float outside_score = -3.5F;
  float score_sharpness = 2.5F;

  // The figure.

  /// In cells: the blur of the classes' evidence.
  double image_class_blur = 1.5;
  int volume_class_blur = 1;
  /// In half sides of the box: a slope that this blur hardly lowers is soft.
  double softness_scale = 0.06;
  /// In the same: how far from a traced outline its vote fades.
  double outline_doubt = 0.08;
  /// Cells whose vote is this near to the best are taken, even if it is against them.
  float likeliest_margin = 0.3F;
  /// Added before the logarithm in `Salience::clutter`.
  double least_clutter = 0.01;
  /// Below this product of alignment, separation and agreement, noise does as well.
  float least_salience = 0.15F;

  // Drawing at full size.

  /// The sigma of the band in which the outline may move: in cells, and at least in pixels.
  double image_band = 1.5;
  int volume_band = 1;
  double pixel_band = 0.6;
  /// The colors of its two sides are averaged over this many such sigmas.
  int color_bands = 2;

  // From a point to a box.

  /// The ratio of the sides of successive cubes, and the pixels at which they stop shrinking.
  double trial_growth = 1.3;
  int smallest_square = 11 * 11;
  int smallest_cube = 9 * 9 * 9;
  /// Of the image's side. A larger object must stand out more.
  double usual_side_share = 0.2;
  /// One figure is the rim of another if it is so many times as wide, and their middles are within
  /// this squared distance, in half sides.
  double least_rim_ratio = 1.2;
  double most_rim_ratio = 2.3;
  double most_rim_offset = 0.1;
  /// A rim counts by this power of its alignment times its closure.
  int crispness_power = 16;
  /// What a user would leave around the object, of its sides.
  double found_room = 0.2;
  /// The `Salience::clutter` of a figure that lies 8 deviations off its ground.
  float plain_ground = -3.66F;

  // Corrective clicks.

  /// A click reaches so many radii of the object, or so many times its distance from the outline.
  float click_reach = 1.5F;
  float click_depths = 4;
  /// The blur of the colors, in radii of the object.
  double click_blur = 0.04;
  /// The caps on what `by_likeness` and `by_unlikeness` weigh, in standard deviations.
  float most_likeness = 10.0F;
  float most_unlikeness = 1.5F;
  /// `by_spread` counts beyond so many depths of the click, by this power of the outline's clarity.
  int compact_depths = 2;
  int clarity_power = 6;

  /// An outline goes on across so many slices that are left out.
  int most_bridged_slices = 3;
};

inline constexpr Parameters parameters;

}  // namespace isopleth::cutout
