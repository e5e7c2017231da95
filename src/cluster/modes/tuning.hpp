#pragma once

#include <cstddef>

namespace isopleth::modes {

/// What sets a peak of a histogram apart from a ripple: the least drop to its saddle, as a share
/// of its height and in standard errors of the counts.
struct Prominence {
  double share = 0;
  double errors = 0;
};

/// Every number of the default method that was chosen rather than derived.
struct Tuning {
  // Exact values.

  /// So many values are classes in any arrangement, unless they look like faint noise.
  std::size_t most_scattered_values = 8;
  /// So many are classes if they lie in clean patches. Fewer pixels cannot show noise.
  std::size_t most_values = 64;
  /// A value with less of its pixels in constant 2x2 windows is scattered.
  double patch_share = 0.25;
  /// The share of all pixels that lie in such windows, if patches are clean.
  double clean_share = 0.8;
  /// A scattered value is noise beside one that is this much more common.
  double noise_value_ratio = 1.5;

  // Padding.

  /// The share of the windows that makes a constant value common.
  double constant_share = 0.02;
  /// Padding is apart if all but this share of the other pixels lie `padding_distance` times their
  /// median distance from it. If they are fewer than this share themselves, they are one class.
  double padding_share = 0.03;
  double padding_distance = 0.1;
  /// Their median distance is also at least `padding_distance` times this quantile of the
  /// distances.
  double padding_far_quantile = 0.9;

  // Noise.

  /// The rows that estimates of noise and shares look at.
  std::size_t measured_rows = 4096;
  /// This share of the values at each end may be outliers.
  double tail_share = 0.002;
  /// Chance seldom gives so many standard errors.
  double sure_errors = 2.5;
  /// Rounding leaves a clean image noise of half a step, or this share of its range.
  double least_noise = 0.002;
  /// In variances of the noise: the most variance of a flat window. Its slope may be 1.
  double flat_variance = 1.5;
  /// Noise is correlated if pixels four apart differ this much more than neighbors.
  double correlated_ratio = 2;
  /// Noise within this many sigmas of the lowest value is cut off. It is left out if it and the
  /// rest are each this share of the image.
  double floor_reach = 2.6;
  double floor_share = 0.1;
  /// Flat levels need channels whose noise is within this factor.
  double noise_ratio = 4;

  // Flat levels.

  std::size_t most_levels = 16;
  /// Of the histogram of window means, in sigmas of their noise.
  double bandwidth = 0.6;
  /// The noise of a 2x2 window's mean, over that of a whole window's.
  double corner_spread = 1.5;
  /// The standard errors by which a peak of one channel stands out.
  double peak_errors = 0.5;
  /// A peak also drops by this share in correlated noise, which makes larger ripples, and on lines.
  double strong_share = 0.5;
  /// Nearer levels are one, in sigmas of a pixel's noise and of a window's mean.
  double least_gap = 1.4;
  double mean_gap = 3;
  /// Blur and shading put false peaks beside a class. A peak with less than `faint_share` of the
  /// flat windows needs `crowding_errors` for each usual gap that it lies nearer to a level than
  /// `crowded_gap`, or for 2x2 windows `corner_crowded_gap`.
  double faint_share = 0.002;
  double crowding_errors = 8.5;
  double crowded_gap = 0.9;
  double corner_crowded_gap = 1.1;
  /// Beyond this many least gaps, such a peak must be sure.
  double far_gap = 2;
  /// Levels `clear_gap` least gaps apart have empty valleys. Between them a peak is faint up to
  /// `sure_share`, and near one it must drop by `crowding_share`.
  double clear_gap = 5;
  double sure_share = 0.01;
  double crowding_share = 0.7;
  /// Levels must explain this share of the windows, each within `unevenness` of its gap.
  double explained_share = 0.9;
  double unevenness = 0.1;
  /// A window is also no further off than the gap over this, unless noise takes it there.
  int tolerances_per_gap = 3;
  /// Levels are mere shades of a background if more than a tail of the pixels is so many gaps away.
  double stray_gaps = 3;
  /// A line's pixels are `line_gap` of the least gap from all levels, and stand out from their
  /// windows by `line_contrast` of its variance. They are `line_share` of the image.
  double line_gap = 0.45;
  double line_contrast = 0.35;
  double line_share = 0.003;
  /// Lines need a sharp image, whose edge pixels lie this near to levels, in variances of the
  /// noise.
  double sharp_offset = 1.15;
  double edge_variance = 3;
  /// A boundary moves at most this share of the way from the middle to the rarer level.
  double greatest_shift = 0.8;
  /// With a given count, a level this near a stronger one, in usual gaps, is dropped first.
  double shade_gap = 0.6;

  // The mixture.

  std::size_t most_classes = 9;
  /// The rows that it is fitted to, the cells that stand for them, and the features of each.
  std::size_t rows = 8192;
  std::size_t cells = 256;
  std::size_t axes = 4;
  /// A pixel counts half where its squared slope is this many medians, plus this share of the
  /// image's variance. Without that, a calm background would make all else an edge.
  double edge_slope = 3;
  double edge_share = 0.02;
  /// Each covariance moves this share of the way to the mean of all.
  double shrinkage = 0.3;
  /// The narrowest class, as a share of the image's standard deviation.
  double least_width = 0.05;
  /// While fitting, posteriors follow (share ^ share_power * density) ^ sharpness. Classes then
  /// neither nest nor starve.
  double share_power = 0.75;
  double sharpness = 1.5;
  /// The steps of one round of fitting, and how many of the widest classes are tried in halves.
  int steps = 5;
  std::size_t splits = 2;
  /// In nats a pixel, a class costs this much, `rising_cost` more for each before it, and
  /// `texture_cost` more if what classes leave unexplained is smooth.
  double class_cost = 0.04;
  double rising_cost = 0.016;
  double texture_cost = 0.2;
  /// A class of any size earns up to this much if less than about `doubt` of it is in doubt.
  double distinct_reward = 0.1;
  double doubt = 0.03;
  /// A class that earns this share of the reward, so many sigmas from all others, is kept whatever
  /// it costs.
  double phase_share = 0.4;
  double phase_sigmas = 8;
  /// Scores that differ by less than this are a close choice.
  double close_score = 0.05;
  /// The classes of an image whose values form no groups: dark, middle and bright.
  std::size_t ranges = 3;
  /// An image is white noise on gentle lighting if pixels a few apart differ less than
  /// `white_ratio` times as much as neighbors, and those by `white_share` of the variance. It may
  /// be correlated noise if pixels a few apart differ by `noise_share` of the variance.
  double white_ratio = 1.15;
  double white_share = 0.18;
  double noise_share = 0.85;
  /// In usual variances: the cap on those differences, which hot pixels reach but noise does not.
  int most_variances = 10;
  /// Classes are Gaussian if twice as many gain less than `gaussian_gain`. They are then fitted
  /// without regularizing, unless more than `gaussian_doubt` of one is in doubt.
  double gaussian_gain = 0.003;
  double gaussian_doubt = 0.2;
  /// The least variance of such a class, as a share of the usual floor.
  double gaussian_floor = 1e-3;
  /// At least so many pixels, so many sigmas outside the noise, are a class.
  double fewest_outliers = 4;
  double outlier_sigmas = 5;
  /// Their boundary lies at most this share of the way from the noise to their center.
  double outlier_boundary = 0.9;
};

inline constexpr Tuning tuning;

}  // namespace isopleth::modes
