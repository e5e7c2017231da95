#pragma once

// The finder's settings and fitted weights. docs/algorithms/outlines.md explains the steps.

#include "grid/rays.hpp"

namespace isopleth::detection {

/// Set by hand. Lengths are in pixels of the octave at hand.
struct Parameters {
  /// The signal of a stain: the share of red beside green, and of white that is added.
  float stain_red = 0.8F;
  float stain_flare = 0.15F;
  /// A color image has a light ground from this share of its white on.
  float light_ground = 0.3F;
  /// A field of view fills at least so much of the image, and of the ellipse with its moments.
  float view_share = 0.1F;
  float view_fill = 0.9F;

  /// The blur of an octave, and that of the surroundings which are taken off it.
  float blur = 0.8F;
  float surround = 2.6F;
  /// An outline is traced in the coarsest octave in which its minor radius is still this long.
  float working_radius = 5;

  /// Seeds stand out by the noise and by this share of the range, at thresholds this far apart.
  float least_contrast = 0.003F;
  float threshold_step = 1.35F;
  float seed_pixels = 8;
  /// A blob is a seed again once it has shrunk by this factor.
  float seed_shrinkage = 1.8F;
  /// A blob that fills less of its ellipse, or is longer, is a candidate as it is.
  float seed_fill = 0.7F;
  float seed_aspect = 3;
  /// So many are tried at a time.
  float seeds_per_megapixel = 5000;
  RaySearch first_rays{0.8F, 2.2F, 20};
  RaySearch second_rays{0.65F, 1.5F, 20};

  /// The contrast times the root of the pixels, over the noise, that a candidate needs.
  float least_significance = 12;
  /// What has no sharper edge than a bell curve is light, from this share of the image's side on.
  float light_radius = 0.1F;

  /// Where the members make up one of the signal's two classes, the ground is plain, and the
  /// class's other parts are objects too. They gain these log odds, and more the further apart the
  /// classes are.
  float plain = -6.3F;
  float plain_separation = 3.3F;

  /// More says nothing more for a population, or one flawless artifact would beat a crowd of cells.
  float certain_objectness = 4;

  /// An object may lose this share of its pixels to better ones.
  float most_overlap = 0.3F;
  /// An outline moves to the half height by up to this share of its minor radius, over slopes of at
  /// least this share of its typical one.
  float snap_reach = 0.35F;
  float snap_slope = 0.15F;

  /// Outlines with less objectness than this are noise if the image's variation at
  /// their scale is no more skewed than noise is.
  float clear_objectness = 1.5F;
  float noise_skewness = 0.2F;
  /// Below this, a result comes with advice.
  float low_confidence = 0.5F;
};
inline constexpr Parameters parameters;

/// What the image says of one outline, whatever the other objects are like. Profiles run across the
/// outline; most features are logarithms, and differences are shares of the contrast.
struct Features {
  /// How far the gradient is from pointing straight inward.
  float misalignment = 0;
  /// The same over the radius: any small spot is well aligned.
  float small_misalignment = 0;
  /// As a share of the image's range.
  float contrast = 0;
  /// How much further the values fall outside the edge.
  float foot = 0;
  /// How far they dip inside, as at the seam between two objects.
  float dip = 0;
  /// How much the slope varies along the outline.
  float unevenness = 0;
  /// How far the outline is from its ellipse.
  float roughness = 0;
  /// How much of the outline the values do not leave for long, as in a crowd.
  float leak = 0;
  /// For a region that has no waist to be cut at: it is far from an ellipse, but its edge is even.
  float freeform = 0;
  float one = 1;
};

/// Fitted by bench/fit_objects.cpp. All members are floats, which that program takes in order.
struct Weights {
  /// The log odds that an outline is an object's.
  Features objectness{
      .misalignment = -4.10F,
      .small_misalignment = 7.09F,
      .contrast = 0.43F,
      .foot = -0.28F,
      .dip = 0.10F,
      .unevenness = -0.32F,
      .roughness = -1.58F,
      .leak = 1.67F,
      .freeform = 1.03F,
      .one = -6.79F,
  };

  /// The log odds that it belongs to a population, were it typical of it.
  Features member{
      .misalignment = -0.22F,
      .small_misalignment = -0.05F,
      .contrast = 0.65F,
      .foot = -0.38F,
      .dip = -0.50F,
      .unevenness = -1.49F,
      .roughness = -0.70F,
      .leak = 0.77F,
      .freeform = 0.59F,
      .one = 1.06F,
  };
  /// What a part on a plain ground loses: by the mismatch between the members' area and their
  /// class's, and by being smaller, near the edge or far fainter.
  float plain_mismatch = -22.14F;
  float plain_smaller = -0.90F;
  float plain_margin = -1.87F;
  float plain_fainter = -1.40F;

  /// What it costs a member to differ from the typical one.
  float larger = -1.55F;
  float smaller = -2.25F;
  /// What the image's edge cuts may well be smaller.
  float cut_and_smaller = 1.90F;
  /// Both cost less the more their sizes spread.
  float size_spread = 0.50F;
  float odd_contrast = -1.04F;
  float odd_aspect = -0.74F;
  /// For less objectness than theirs.
  float poorer = -0.34F;
  /// Added to the spread of their contrast.
  float spread_floor = 0.32F;
  /// Among outlines that overlap, these decide as well.
  float rank_size = 0.68F;
  float rank_roughness = -0.58F;

  /// A population is first taken from the outlines near one size, this far down from the best.
  float start_size = -1.74F;
  float start_depth = 2.95F;

  /// The log odds that a population is the one that is wanted.
  float votes = 7.98F;
  float area = 1.18F;
  float members = 0.37F;
  float mean_objectness = 3.96F;
  float mean_margin = -1.16F;
  float mean_cut = -0.91F;
};

}  // namespace isopleth::detection
