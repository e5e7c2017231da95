#pragma once

namespace isopleth::smear {

/// The radius, in pixels, to which cells are scaled to be outlined, and to be examined.
inline constexpr float outline_radius = 12;
inline constexpr float detail_radius = 2 * outline_radius;

/// The numbers that were set by hand. The score's are fitted: see weights.hpp.
struct Parameters {
  // Finding cells. Opacity is 0 on the slide and 1 in a typical cell. Lengths are in radii, and
  // areas in discs of that radius.

  /// A cell ends at half of its own opacity, but within these limits.
  float least_opacity = 0.25F;
  float cell_opacity = 0.45F;
  /// What is darker counts as this, so that nuclei do not outvote the cells.
  float most_opacity = 1.2F;
  /// Edges vote for centers from this near to this far: small, oval and swollen cells.
  float nearest_center = 0.7F;
  float farthest_center = 1.5F;
  /// The share of a circle that makes a seed, and the distance between seeds.
  float least_votes = 0.2F;
  float seed_spacing = 1.2F;
  /// A cell without votes needs this much room beyond the reach of the others.
  float least_room = 0.32F;
  float usual_reach = 1.1F;
  float longest_reach = 1.7F;
  float least_area = 0.4F;
  float least_distance_to_edge = 0.6F;
  /// Two parts are one cell if together they fill their ellipse but for `oval_waist`, or for
  /// `waist_per_disc` for each disc by which they are smaller than two.
  float oval_waist = 0.01F;
  float waist_per_disc = 0.08F;
  /// They are also one if a parasite spans them, up to this area.
  float swollen_area = 2.6F;

  // Color. Departures from the healthy cells' color are z-scores.

  /// This share of the cells, those nearest to the median hue, is taken as healthy.
  float healthy_share = 0.67F;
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
  /// A cell's body is what a disc of this radius reaches within its outline. That leaves out
  /// platelets and debris that stick to it.
  float body_radius = 9;
  /// Depths in the body. Dots may lie at the rim, but its edge would pass for specks.
  float dot_depth = 1;
  float inner_depth = 3.5F;
  float core_depth = 7;
  /// A field's own baseline counts as much as the usual one when it has this many more cells than
  /// one.
  float prior_cells = 3;
  /// A grown parasite lies where a cell has this many times the grain of the median cell.
  float parasite_grain = 2;
  /// Beyond this z-score a feature counts by its logarithm, so that no one feature decides.
  float linear_z = 3;

  // What is refused, or gets a notice.

  /// In pixels of the image. Below it a ring's chromatin, a tenth as wide, does not show.
  float least_radius = 8;
  /// The share of green light by which cells differ from the slide.
  float least_contrast = 0.03F;
  /// The share of what is opaque that lies in cells with votes, and the share of a circle around
  /// the roundest fifth of the cells.
  float least_explained = 0.35F;
  float least_roundness = 0.23F;
  /// Any picture has a few round things, so with fewer cells both rise, by up to this.
  float chance = 0.3F;
  /// The median change of opacity over a quarter of a radius, between the cells.
  float most_ground_texture = 0.06F;
  /// A thick smear's nuclei cover at most this share of it, and have this many specks for each.
  float thick_smear_cover = 0.08F;
  float thick_smear_specks = 3;
  int few_cells = 20;
  /// The share of an outline's contrast that lies within a twelfth of the radius.
  float least_sharpness = 0.36F;
  /// The share of green light that overstained cells absorb.
  float overstained = 0.75F;
  /// The share of the cells' outlines that lies against other cells.
  float most_contact = 0.33F;
  /// As `least_explained`, for a count without a notice.
  float well_explained = 0.7F;
};

inline constexpr Parameters parameters;

}  // namespace isopleth::smear
