#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"
#include "isopleth/model.hpp"

namespace isopleth {

struct SegmentOptions {
  /// The number of classes. Without it, it is found.
  std::optional<int> k;
  /// By default "modes"; "lloyd" with `init` or `centers`; with `k`, "kmeans", or "gmm"
  /// if `smooth` or `bias_field` is set.
  std::string method;
  /// Another start for "lloyd", "gmm", "kmedoids", or "fcm" and its relatives.
  std::string init;
  /// Their start outright, in the image's units. One list is cut into as many centers as it holds.
  Centers centers;
  /// For random starts.
  std::uint64_t seed = 0;
  /// The exponent m of "fcm", "frfcm", "kfcm" and "pcm", above 1.
  double fuzziness = 2;
  /// For "ikm": larger values narrow its window, and so find more peaks.
  double alpha = 10;
  /// The radius of the window of "meanshift". Without it, it is found.
  std::optional<double> bandwidth;
  /// In place of a method, for one channel: the highest value of each class but the last.
  std::vector<double> thresholds;

  /// The channels to use, from 0; all of them if empty.
  std::vector<int> channels;
  /// Cluster the luma of three channels, or the mean of any other number.
  bool gray = false;
  /// The lowest and the highest value. A pixel with another in a clustered channel is left out.
  std::vector<double> range;
  /// "bands" takes each channel's z-scores over all images, "images" each image's own, and
  /// "spectra" gives each pixel a length of 1. With the last two, centers are in those units.
  std::string normalize;
  /// "rgb" takes the channels as they are; "lab" converts sRGB to CIE Lab.
  std::string color_space = "rgb";
  /// Stretch the middle of the range, and compress its tails, before clustering.
  bool stretch = false;
  /// The side of a median filter on the labels: odd, and 1 for none.
  int median = 1;
  /// Patches of fewer pixels join their largest neighbor.
  int min_pixels = 0;
  /// Let neighbors decide where noise leaves a pixel in doubt.
  bool smooth = false;
  /// Remove a smooth field of gain first, as from an MRI coil or uneven light.
  bool bias_field = false;
  /// Leave uneven light in. Otherwise "modes" removes it where that makes the classes far clearer.
  bool keep_shading = false;
  /// Cluster local texture as well as value. With `k`, the default method is then "gmm".
  bool texture = false;
  /// In place of a method: painted examples, one for each image and of its shape. They hold class
  /// numbers, which the labels keep, and 0 where nothing is painted. For `fit`, a view without
  /// data stands for an image without strokes.
  std::vector<ImageView> strokes;
  /// The size of a pixel along (z, y, x), for `smooth`, `bias_field` and `strokes`; equal sizes if
  /// unset.
  std::optional<std::array<double, 3>> spacing;

  /// Also give each pixel's membership in each class. Needs "gmm" or a fuzzy method.
  bool memberships = false;
  /// Also give each class's share of each pixel: the partial volumes.
  bool fractions = false;
  /// Also give the field. Needs `bias_field`.
  bool field = false;

  Execution execution;
};

struct Segmentation {
  /// From 1 to k, dark to bright, and 0 where a pixel is left out: uint8, or uint16 if k > 255.
  Image labels;
  /// The centers, the thresholds and how they were found.
  Model model;
  /// The pixels in each class, and those left out.
  std::vector<std::int64_t> counts;
  std::int64_t excluded = 0;
  /// The sum of squared distances between the prepared pixels and their centers.
  double sse = 0;
  /// On request: float32, with a channel for each class.
  Image memberships;
  /// In the image's units: the model's centers, or with `smooth` or `bias_field` the means of the
  /// final classes without the field, about which `sse` is then taken.
  Centers centers;
  /// On request: the gain, as float32 with a channel for each one that is clustered, and for each
  /// frame the channels' black levels. A value without the field is black + (value - black) / gain.
  Image field;
  std::vector<std::vector<double>> black_levels;
  /// On request: float32, with a channel for each class.
  Image fractions;
};

/// Finds the classes of an image and labels its pixels.
/// Throws OptionError for options that suit no image, and Error for an image that they do not suit.
Segmentation segment(const ImageView& image, const SegmentOptions& options = {});

/// Finds one set of classes for all the images. Their order does not matter.
Model fit(std::span<const ImageView> images, const SegmentOptions& options = {});

/// Labels an image with a model's classes. The model fixes the fitting options, so of `options`
/// only `memberships`, `fractions`, `field`, `spacing` and `execution` may be set, and `smooth`,
/// `bias_field` and `min_pixels` to add those steps to a model.
Segmentation predict(const Model& model, const ImageView& image,
                     const SegmentOptions& options = {});

}  // namespace isopleth
