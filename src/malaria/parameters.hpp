#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "estimate/background.hpp"

namespace isopleth::smear {

/// The radius, in pixels, to which cells are scaled to be outlined, and to be examined.
inline constexpr float outline_radius = 12;
inline constexpr float detail_radius = 2 * outline_radius;

/// The numbers that were set by hand. The score's are fitted: see weights.hpp.
struct Parameters {
  // The field of view and its light.

  /// The size of the first overview, and the factor by which the sides of each next one grow.
  double first_overview_pixels = 200'000;
  int overview_growth = 3;
  PaddingTolerance padding_tolerance{0.015F, 0.002F};
  /// Black is below this share of the brightest light, which is taken at this quantile.
  float black_level = 0.2F;
  double brightest_quantile = 0.98;
  /// Pixels this far from the slide's class toward the cells' are partly cell.
  float bare_limit = 0.3F;
  /// Absorption is capped at the first quantile, or at the second if that is `most_times_a_cell`
  /// times as high, as in a nearly empty field.
  double dark_quantile = 0.96;
  double darkest_quantile = 0.998;
  float most_times_a_cell = 6;
  /// Optical density is taken as absorbed / (1 - this * absorbed).
  float density_bend = 0.6F;

  // Edges and the cells' radius. Lengths are in pixels of the grid at hand.

  /// The blur before edges are found: in the overview, and at the outline radius.
  double overview_sigma = 0.9;
  int edge_sigma = 1;
  /// In opacity for each pixel.
  float least_slope = 0.05F;
  /// An edge has a full vote from this quantile of the slopes on.
  double full_slope_quantile = 0.6;
  /// The radii that are tried, and how many on each side of the best are averaged.
  double first_radius = 4;
  double radius_ratio = 1.15;
  std::ptrdiff_t radius_steps_around = 2;
  /// The votes for a radius are binned, and their peaks are a difference of two blurs, in bins.
  float bins_per_radius = 4;
  double peak_sigma = 0.7;
  int peak_surround = 2;
  /// Smaller circles are not measured well.
  double least_measured_radius = 5;

  // Finding cells. Opacity is 0 on the slide and 1 in a typical cell. Lengths are in radii, and
  // areas in discs of that radius.

  /// A cell ends at half of its own opacity, but within these limits.
  float least_opacity = 0.25F;
  float cell_opacity = 0.45F;
  /// Its own opacity is the highest within so many pixels.
  int opacity_reach = 3;
  /// What is darker counts as this, so that nuclei do not outvote the cells.
  float most_opacity = 1.2F;
  /// Edges vote for centers from this near to this far: small, oval and swollen cells.
  float nearest_center = 0.7F;
  float farthest_center = 1.5F;
  /// The blur of the votes, and the pixels within which a seed has the most.
  double vote_sigma = 0.15;
  int peak_reach = 2;
  /// The share of a circle that makes a seed, and the distance between seeds.
  float least_votes = 0.2F;
  float seed_spacing = 1.2F;
  /// From a seed: what starts with its label, what is cell however pale, and where holes are
  /// filled.
  float seed_reach = 0.4F;
  float surely_cell = 0.5F;
  float mostly_cell = 0.8F;
  /// The opaque share of a cell that shows no outline at all.
  float cover_without_votes = 0.8F;
  /// A cell without votes needs this much room beyond the reach of the others.
  float least_room = 0.32F;
  float usual_reach = 1.1F;
  float longest_reach = 1.7F;
  float least_area = 0.4F;
  float least_distance_to_edge = 0.6F;
  /// The view ends this much before the picture does.
  float view_rim = 0.15F;
  /// Two parts are one cell if together they fill their ellipse but for `oval_waist`, or for
  /// `waist_per_disc` for each disc by which they are smaller than two.
  float oval_waist = 0.01F;
  float waist_per_disc = 0.08F;
  /// They are also one if a parasite spans them, up to this area.
  float swollen_area = 2.6F;
  /// The length of their border that its stain must cover.
  float spanned_border = 0.8F;
  /// Two parts that both hold a grown parasite are one if their border is longer than this.
  float shared_border = 1.5F;

  // Color. Departures from the healthy cells' color are z-scores.

  /// This share of the cells, those nearest to the median hue, is taken as healthy.
  float healthy_share = 0.67F;
  /// Their pixels are sorted by darkness into shades, which end at these quantiles.
  std::array<double, 9> shade_ends{0.03, 0.08, 0.16, 0.3, 0.5, 0.7, 0.85, 0.94, 1.0};
  /// Overlapping cells, so many times as dark as the darkest shade, have so many times its color.
  int overlap_darkness = 5;
  int overlap_color = 3;
  /// In optical density: the floor of the healthy colors' deviation, and its growth with each unit
  /// by which a pixel is darker than they are.
  float least_deviation = 0.01F;
  float deviation_growth = 0.15F;
  /// Stain shows from the first departure on, and is plain from the second.
  float faint_stain = 3;
  float plain_stain = 4;
  /// A nucleus is stained, and this many times as dense in green as a red cell.
  float nucleus_density = 1.4F;
  /// A scale bar or black dirt is this much denser than a cell, in every color.
  float ink_density = 0.8F;
  /// Its lowest density is this share of its highest, and it hides so many pixels around it.
  float ink_neutrality = 0.8F;
  std::int64_t ink_reach = 5;
  /// To be clustered into substances, colors are rounded to so many steps. Together they weigh
  /// `weight_over_pure` times as much as each substance's pure sample.
  float color_steps = 8;
  int weight_over_pure = 16;

  // Features. Lengths are in pixels at the detail radius.

  /// The sigmas at which pigment, chromatin and platelets stand out.
  float speck_sigma = 1.1F;
  float dot_sigma = 1.6F;
  float blot_sigma = 3.5F;
  /// What is wider than this is the cell's own relief, and no speck.
  float relief_sigma = 2;
  /// Grain is the mean of the specks over this.
  float grain_sigma = 3;
  /// Colors are smoothed by this, as cameras record them more coarsely than brightness.
  float color_sigma = 1.3F;
  /// The share of that sigma that is used at the outline radius.
  float coarse_color_share = 0.45F;
  /// The blur of a cell's mask, in pixels at the outline radius. Its surroundings reach as far as
  /// the blurred mask exceeds `around_cover`.
  float outline_sigma = 0.8F;
  float around_cover = 0.01F;
  /// A cell's body is what a disc of this radius reaches within its outline. That leaves out
  /// platelets and debris that stick to it.
  float body_radius = 9;
  /// Depths in the body. Dots may lie at the rim, but its edge would pass for specks.
  float dot_depth = 1;
  float inner_depth = 3.5F;
  float core_depth = 7;
  /// The quantiles that give `fill`, `thin_rim`, `darkness`, `stain_around`, and both `stippling`
  /// and `pigment_grain`.
  double fill_quantile = 0.1;
  double rim_quantile = 0.25;
  double darkness_quantile = 0.75;
  double around_quantile = 0.8;
  double grain_quantile = 0.3;
  /// A dot counts as chromatin by `narrow_level - narrow_fall * blot / dot`, within 0 and 1.
  int narrow_level = 2;
  float narrow_fall = 1.4F;
  /// In radii: how far nuclei and litter count around them.
  double nucleus_sigma = 0.6;
  int litter_sigma = 2;
  /// `stain_mass` and `litter` are log(1 + gain * mean).
  int stain_mass_gain = 10;
  int litter_gain = 100;
  /// A field's own baseline counts as much as the usual one when it has this many more cells than
  /// one.
  float prior_cells = 3;
  /// A grown parasite lies where a cell has this many times the grain of the median cell.
  float parasite_grain = 2;
  /// A parasite's mask takes so many sigmas around its dot, and stain that has half of the highest
  /// within `dye_reach`.
  int dot_sigmas = 2;
  int dye_reach = 3;
  /// The value of that mask before it is blurred.
  float parasite_cover = 1.3F;
  /// Beyond this z-score a feature counts by its logarithm, so that no one feature decides.
  float linear_z = 3;

  // What is refused, or gets a notice.

  /// In pixels of the image. Below it a ring's chromatin, a tenth as wide, does not show.
  float least_radius = 8;
  /// The share of green light by which cells differ from the slide.
  float least_contrast = 0.03F;
  /// Cells are gray if, at this quantile, the shares that they absorb of each color differ by less.
  float least_colorfulness = 0.015F;
  double colorfulness_quantile = 0.9;
  /// What a cell absorbs of its darkest color is at least so many times what it gains in another,
  /// and at most so many times what it absorbs of green.
  int absorbed_over_gained = 4;
  int absorbed_over_green = 2;
  /// The share of what is opaque that lies in cells with votes, and the share of a circle around
  /// the roundest fifth of the cells.
  float least_explained = 0.35F;
  float least_roundness = 0.23F;
  double roundness_quantile = 0.8;
  /// Any picture has a few round things, so with fewer cells both rise, by up to this.
  float chance = 0.3F;
  /// The median change of opacity over a quarter of a radius, between the cells.
  float most_ground_texture = 0.06F;
  /// A thick smear's nuclei cover at most this share of it, and have this many specks for each.
  float thick_smear_cover = 0.08F;
  float thick_smear_specks = 3;
  /// A speck has less than this share of a nucleus's area.
  double speck_area = 0.2;
  /// The darkest nuclei are more than so many times as opaque as a mottled ground.
  int nucleus_over_ground = 3;
  int few_cells = 20;
  /// The share of an outline's contrast that lies within a twelfth of the radius.
  float least_sharpness = 0.36F;
  /// Among the rows that cross outlines. Most cross at a slant, which widens the edge.
  double sharpness_quantile = 0.75;
  /// The share of green light that overstained cells absorb.
  float overstained = 0.75F;
  /// The share of the cells' outlines that lies against other cells.
  float most_contact = 0.33F;
  /// As `least_explained`, for a count without a notice.
  float well_explained = 0.7F;

  // A picture of one cell.

  /// As `dark_quantile`, `bare_limit` and `least_contrast` are for a field.
  double crop_dark_quantile = 0.8;
  float crop_bare_limit = 0.4F;
  float least_crop_contrast = 0.03F;
  /// The cell is compact by `Moments::sprawl`, and holds at most this share of the outermost
  /// pixels.
  double most_sprawl = 1.8;
  double most_frame_share = 0.5;
  /// The cell of a tight crop nearly fills the largest oval that fits.
  double least_oval_fill = 0.8;
  double least_picture_share = 0.05;
  /// The median deviation of the slide's light, as a share of it.
  float most_shading = 0.2F;
  /// A black background has at most this share of the cell's light.
  float darkest_shadow = 0.05F;
  /// At `detail_side` pixels a side, a blur by `detail_sigma` changes the median pixel by at most
  /// `most_detail` of the brightest.
  std::int64_t detail_side = 64;
  double detail_sigma = 1.5;
  float most_detail = 0.03F;
  /// On black: the red, green and blue that a cell is taken to pass, and the median departure of
  /// its red from its green.
  std::array<float, 3> usually_passed{0.85F, 0.68F, 0.78F};
  float most_hue_deviation = 0.15F;
  /// On the slide: the green that a cell must absorb, over the lesser of red and blue, and over
  /// blue.
  float green_over_least = 1.1F;
  float green_over_blue = 0.8F;
};

inline constexpr Parameters parameters;

}  // namespace isopleth::smear
