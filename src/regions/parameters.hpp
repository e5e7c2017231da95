#pragma once

#include <cstddef>
#include <cstdint>

namespace isopleth::merging {

/// The tuned numbers of `regions`. `extract` builds on the same parts and merge trees, so their
/// numbers change its results too. Lengths are in pixels of the working image.
struct Parameters {
  // The working image.

  /// A larger image is scaled down to this.
  double working_pixels = 160'000;
  /// Pixels that are left out take the mean of those around them, over this sigma.
  double left_out_fill_sigma = 2;

  // Color and texture.

  /// Shading changes the lightness within an object; its hue changes more often between objects.
  float chroma_weight = 2.2F;
  /// Texture is log(1 + curvature of the lightness / this).
  float curvature_unit = 2;
  /// The pixels to which the classes are fitted.
  std::size_t class_sample_size = 1024;
  /// Shadows would otherwise take most of the color classes.
  float class_lightness_weight = 0.6F;

  // Parts and their borders.

  /// The blur of the colors before their gradient is taken.
  double gradient_sigma = 0.8;
  /// The blur of the gradient before the watershed. It shrinks with a smaller image.
  double smoothing = 1.8;
  double least_smoothing = 0.6;
  /// A gradient counts against the mean one around it plus `quiet_gradient`, so that the edges
  /// within a texture are weak.
  double surround_sigma = 20;
  float quiet_gradient = 4;
  /// Histograms spread to the neighbors, but hardly over strong edges.
  int spreading_steps = 2;
  float spreading_rate = 4;
  float spreading_decay = 2;
  /// What the distance of those histograms adds to a border's strength.
  float neighborhood_weight = 1.5F;

  // Merging.

  /// The exponents of the factors in `contour_cost`.
  float size_power = 0.65F;
  float histogram_power = 1.5F;
  float strength_power = 2.5F;
  float contact_power = 0.4F;
  /// A rare color may have no class of its own; means this far apart count as disjoint classes.
  float disjoint_color_gap = 100;
  /// Merging stops here, unless the number of regions is given.
  float highest_merge_cost = -1.1F;
  /// In the costs, an image counts as at least `least_area` pixels. That holds less below
  /// `tiny_area`, as far as its noise is below `pure_noise`.
  double least_area = 20'000;
  double tiny_area = 2500;
  double pure_noise = 0.15;
  /// The numbers of regions between which `average_over_cuts` averages.
  float coarsest_cut = 6;
  float finest_cut = 300;

  // Borders at full size.

  /// The color of each side of a border is measured within this distance.
  int side_reach = 2;
  /// Lying on a side in the working image is worth this many variances of squared color distance.
  float side_loyalty = 4;
  /// A mask can cut a region in two by a line too thin for the working image. A piece then is a
  /// region too if it has one in so many of the image's pixels, and at least so many.
  std::int64_t pixels_per_kept_piece = 100;
};

inline constexpr Parameters parameters;

}  // namespace isopleth::merging
