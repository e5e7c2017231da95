#pragma once

// The finder's settings and fitted weights. docs/algorithms/outlines.md explains the steps.

#include <array>
#include <cstddef>
#include <cstdint>

#include "grid/rays.hpp"

namespace isopleth::detection {

/// Set by hand. Lengths are in pixels of the octave at hand.
struct Parameters {
  // Signals.

  /// The signal of a stain: the share of red beside green, and of white that is added.
  float stain_red = 0.8F;
  float stain_flare = 0.15F;
  /// A color image has a light ground from this share of its white on.
  float light_ground = 0.3F;
  /// Black lies at most this far below the darkest value, in ranges of the image.
  double lowest_black = -10.0;
  /// Up to so many channels are each a signal; more give a hue.
  int most_single_channels = 4;
  /// A signal adds nothing above this squared correlation with the first.
  double alike_correlation = 0.98;

  // The field of view.

  /// How far its surround may be from a corner's value, in shares of the threshold that parts all
  /// such distances into two classes. They are tried in turn.
  std::array<float, 3> surround_tolerances{0.0F, 0.2F, 1.0F};
  /// At `lower_tolerance` times the tolerance, its size changes by at most `most_view_change`.
  float lower_tolerance = 0.6F;
  double most_view_change = 0.03;
  /// A field of view fills at least so much of the image, and of the ellipse with its moments.
  float view_share = 0.1F;
  float view_fill = 0.9F;
  /// The factor on `view_fill` in a volume.
  double volume_view_fill = 0.93;
  /// It fills at most so much of the image.
  double most_view_share = 0.985;
  /// It and its surround are so many times as large as all else that differs from the surround.
  int view_over_rest = 3;
  /// Its surround is so many times as large as its dents.
  int surround_over_dents = 10;
  /// The rim that is taken off it: in pixels, and for the wall of a dish by the image's height.
  int least_rim = 2;
  int height_over_wall = 50;
  /// A view that fills this share of its box is a picture with padding.
  double padded_fill = 0.98;
  /// Any other is at least so many radii of its objects wide.
  int radii_per_view = 5;
  /// It holds objects, rather than being one, if it spans more than `wide_span` of the image or has
  /// more than `few_members`,
  double wide_span = 0.8;
  int few_members = 2;
  /// and their confidence reaches `view_confidence - view_confidence_fall * span`, within limits.
  double view_confidence = 1.8;
  double view_confidence_fall = 1.5;
  double least_view_confidence = 0.4;
  double most_view_confidence = 0.9;
  /// A thinner object that its edge cuts is a piece of the wall.
  int sliver_radius = 3;

  // Scale space.

  /// The blur of an octave, and that of the surroundings which are taken off it.
  float blur = 0.8F;
  float surround = 2.6F;
  /// An outline is traced in the coarsest octave in which its minor radius is still this long.
  float working_radius = 5;
  /// An octave with a shorter side is the last.
  std::int64_t least_octave_side = 16;
  /// An axis is not halved while its pixels are so many times as long as the octave's.
  float thick_slice = 1.5F;
  /// The quantiles between which the signal's range is taken.
  double range_bottom = 0.001;
  double range_top = 0.999;
  /// As shares of the range: noise below `no_noise` is taken to be `ripple_noise`.
  float no_noise = 1e-5F;
  float ripple_noise = 1e-3F;
  /// A blur fills a pixel that is left out if this share of its weight is on pixels that count.
  float least_gap_weight = 0.2F;
  /// Uneven light is fitted to the first octave with fewer pixels.
  int light_pixels = 8000;

  // Seeds.

  /// Seeds stand out by the noise and by this share of the range, at thresholds this far apart.
  float least_contrast = 0.003F;
  float threshold_step = 1.35F;
  float seed_pixels = 8;
  /// The factor on `seed_pixels` in a volume.
  float volume_seed_factor = 3.0F;
  /// `least_contrast` asks for no more than so many sigmas of the noise.
  int most_seed_sigmas = 3;
  /// The minor radius of a seed, in working radii.
  float widest_seed = 1.6F;
  /// A blob is a seed again once it has shrunk by this factor.
  float seed_shrinkage = 1.8F;
  /// A blob that fills less of its ellipse, or is longer, is a candidate as it is.
  float seed_fill = 0.7F;
  float seed_aspect = 3;
  /// The factor on `seed_fill` for a seed of rays in a volume.
  double volume_seed_fill = 0.85;
  /// A blob that is taken as it is has between so many times a seed's least pixels, and a peak
  /// below `region_peak_ratio` times its threshold.
  int smallest_region = 4;
  int largest_region = 256;
  int region_peak_ratio = 5;
  /// A part of one of the signal's two classes is the ground if its ellipse has this share of the
  /// image. Any other ranks as a seed whose peak is the range over `range_over_class_seed`.
  double ground_share = 0.8;
  int range_over_class_seed = 4;
  /// So many are tried at a time.
  float seeds_per_megapixel = 5000;
  double least_megapixels = 0.35;
  /// The factors on that batch if objects may be bright or dark, and if that is known.
  double both_signs_batch = 1.4;
  double one_sign_batch = 0.9;
  /// Another batch follows if the last quarter of one gave a strong object for every so many seeds
  /// of the whole batch.
  int seeds_per_strong_object = 8;
  /// A strong object exceeds this `Features::contrast`, and these log odds of being a member.
  int strong_contrast = -1;
  int strong_membership = 2;

  // Outlines and their features.

  RaySearch first_rays{0.8F, 2.2F, 20};
  RaySearch second_rays{0.65F, 1.5F, 20};
  /// The points at which a region's outline is read.
  int image_edge_points = 40;
  int volume_edge_points = 128;
  /// Their normals come from a window of this share of the region's thickness, up to these radii.
  float normal_window_share = 0.6F;
  int image_normal_window = 5;
  int volume_normal_window = 2;
  /// Where a profile is read, in minor radii from the outline: three places inside and three
  /// outside.
  std::array<float, 6> profile_places{-0.9F, -0.55F, -0.25F, 0.25F, 0.55F, 0.95F};
  /// The blur of the first octave reaches further than the profile of a thin object would.
  float least_outer_radius = 2.5F;
  /// Added before the logarithm of a flaw, and of the contrast.
  float flaw_floor = 0.03F;
  float contrast_floor = 0.01F;
  /// The least radius in `Features::small_misalignment`.
  float least_aligned_radius = 2.0F;
  /// The factor on the mean distance from the ellipse in `Features::roughness`.
  int roughness_gain = 3;
  /// An outline leaks where the values outside fall by less than this share of the contrast.
  float leak_depth = 0.75F;
  /// `Features::freeform` grows as roughness rises above, and unevenness falls below, minus these.
  int freeform_roughness = 2;
  float freeform_evenness = 0.8F;
  /// `Candidate::cut` is this times the unseen share of the outline, up to 1.
  int cut_gain = 5;
  /// `Candidate::margin` fades over the image's side divided by this.
  int margins_per_side = 5;

  // What is no candidate.

  /// So many pixels are too few.
  int crumb_size = 4;
  /// An outline is less than so many times as long as what is seen of it, and its mean normal is at
  /// most `most_heading` long.
  int whole_over_seen = 4;
  float most_heading = 0.93F;
  /// An object through this share of a stack has caps that cannot be seen, where the normal's z
  /// exceeds `cap_cosine`. Its sides must then be even.
  float stack_share = 0.9F;
  float cap_cosine = 0.5F;
  float most_side_unevenness = -0.7F;
  /// The contrast times the root of the pixels, over the noise, that a candidate needs.
  float least_significance = 12;
  /// Those pixels count up to a radius of so many minor radii.
  int counted_aspect = 2;
  /// The contrast that it needs in steps of whole numbers.
  float least_rounding_steps = 0.8F;
  /// What has no sharper edge than a bell curve is light, from this share of the image's side on.
  float light_radius = 0.1F;
  float least_light_radius = 20.0F;
  /// Such a curve falls across the outline by more than this times its slope and its minor radius.
  float bell_fall = 0.47F;
  /// The log odds that an outline needs, and a part of one of the two classes.
  float least_objectness = -10.0F;
  float least_part_objectness = -14.0F;

  // Populations. Sizes and contrasts are logarithms, as in `Candidate`.

  /// The histogram of sizes whose peaks start populations.
  float size_bin = 0.22F;
  int size_blur_rounds = 8;
  std::size_t most_starts = 5;
  /// The best start has at most so many times the votes of another.
  int start_vote_ratio = 50;
  /// The lower limit of `Weights::spread_floor`.
  float least_spread_floor = 0.02F;
  /// A member pays this cost for the square by which it misses a given size beyond the tolerance.
  int given_size_tolerance = 1;
  int given_size_cost = 10;
  /// Populations that differ by more in size are rivals.
  int rival_size_gap = 1;

  /// Where the members make up one of the signal's two classes, the ground is plain, and the
  /// class's other parts are objects too. They gain these log odds, and more the further apart the
  /// classes are.
  float plain = -6.3F;
  float plain_separation = 3.3F;
  /// The separation at which that gain would be infinite.
  float full_separation = 1.02F;
  /// The ground is not plain beyond this `Population::class_mismatch`.
  float most_class_mismatch = 0.5F;
  /// `Weights::plain_fainter` counts below this contrast, relative to the members'.
  int faint_contrast = -1;

  /// More says nothing more for a population, or one flawless artifact would beat a crowd of cells.
  float certain_objectness = 4;

  // Final outlines.

  /// An object may lose this share of its pixels to better ones.
  float most_overlap = 0.3F;
  /// An outline moves to the half height by up to this share of its minor radius, over slopes of at
  /// least this share of its typical one.
  float snap_reach = 0.35F;
  float snap_slope = 0.15F;
  /// In pixels of the image.
  float least_snap_reach = 1.5F;
  /// An edge ends where its slope falls to this share of the steepest.
  float flat_slope = 0.04F;
  /// It is read an octave finer if its contrast is so many sigmas of the noise there.
  int fine_octave_contrast = 8;
  /// In radii: a blurred disc ends up to `most_curvature_shift` beyond its half height. From a blur
  /// of `curvature_blur` on, that falls by `curvature_fall` times the square of the excess.
  float most_curvature_shift = 0.072F;
  float least_curvature_shift = -0.015F;
  float curvature_blur = 0.48F;
  int curvature_fall = 20;

  // Empty fields and confidence.

  /// Outlines with less objectness than this are noise if the image's variation at
  /// their scale is no more skewed than noise is.
  float clear_objectness = 1.5F;
  float noise_skewness = 0.2F;
  /// Chance adds so many standard errors of the skewness, with one sample for each blob.
  int skewness_errors = 3;
  double pixels_per_blob = 8;
  /// Noise has no value beyond this.
  int outlier_sigmas = 6;
  /// The pixels along the edges that are not looked at, as a slope of the light shows as a step
  /// there.
  std::int64_t noise_border = 6;
  /// Two classes explain 64% of the variance of noise, and 75% of a ramp's.
  float two_level_separation = 0.8F;
  /// Over the pixels' noise, variation below this is noise even if its outlines are clear. White
  /// noise has about 0.3.
  double most_noise_size = 0.5;
  /// The square of that ratio at which an empty field has a confidence of one half.
  int doubtful_noise_variance = 4;
  /// The most confidence in an empty field that has more than noise at some scale.
  double doubtful_confidence = 0.3;
  /// Confidence in objects is the product of two logistic curves: of their objectness plus an
  /// offset, and of their lead over the rival, each over its scale.
  float objectness_offset = 2.5F;
  float objectness_scale = 1.5F;
  int lead_scale = 6;
  /// Below this, a result comes with advice.
  float low_confidence = 0.5F;

  // Large images.

  /// Up to so many are searched whole. The overview of more has at most that number over
  /// `overview_reduction`.
  int most_whole_pixels = 2'500'000;
  int most_whole_voxels = 8'000'000;
  int overview_reduction = 8;
  /// The boxes that are searched at full resolution beside the overview.
  std::size_t details = 6;
  int image_detail_side = 320;
  int volume_detail_side = 96;
  /// Windows are searched at a lower resolution from this minor radius on, in working radii.
  float window_radius = 1.6F;
  /// A window reaches beyond its core by so many major radii, plus so many pixels.
  int window_margin_radii = 4;
  int window_margin = 8;

  // Masks.

  /// The bright pixels are the page if they have these shares of the image and of its border.
  double page_share = 0.55;
  double page_border_share = 0.75;
  /// An image of dots has no longer run, and this share of their pixels stand alone.
  std::int64_t longest_dot = 8;
  double least_lone_share = 0.9;

  // Splitting at waists.

  /// Two blocks of 3x3 are about the least that can show a waist.
  std::int64_t least_clump_pixels = 18;
  /// A waist counts if it is narrower than the thinner side by all of these: a share of that side's
  /// radius, of the clump's largest radius, of a pixel's width, and of its longest side.
  float waist_share = 0.05F;
  double waist_clump_share = 0.03;
  double waist_pixels = 0.6;
  double waist_longest_sides = 0.3;
  /// Against the ripples that the pixel grid leaves on a ridge.
  double distance_blur = 1;
  /// Two pieces, or all of a clump, are rejoined if that shrinks their ellipses by this share.
  double pair_gain = 0.005;
  double whole_gain = 0.03;
  /// A piece of so few pixels joins a neighbor.
  double crumb_piece = 4;
  /// A rod that is no wider than this, and so many times as long as wide, is not cut.
  double widest_rod = 5;
  double rod_elongation = 2.5;

  // Painted examples.

  /// An unpainted outline stays if so much of it lies in the objects' classes: the first share if
  /// the paint confirms all the outlines that it meets, rising to the second if it rejects them
  /// all.
  double in_class_if_trusted = 0.01;
  double in_class_if_not = 0.6;
  /// Outlines that hold less of the objects' paint are not of the kind that was meant.
  double least_outlined_paint = 0.5;
  /// A piece of those classes is a speck below this share of the typical size,
  double speck_share = 0.15;
  /// and is taken to be outlined already above this overlap.
  double outlined_overlap = 0.25;
  /// A choice of the background that wins by less is too close to call.
  double clear_lead = 0.5;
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
