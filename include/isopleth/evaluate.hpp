#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

/// A value in a label map; this type holds those of every pixel type. In a color-coded map a gray
/// is its level, and any other color the decimal number 1RRRGGGBBB.
using Label = long double;

struct EvaluateOptions {
  /// Leave out the pixels whose truth is one of these values.
  std::vector<double> ignore;
  /// Leave out the pixels whose label is one of these values.
  std::vector<double> ignore_label;
  /// How labels are paired with the truth's classes: "one" to one, with the largest total overlap;
  /// "many", each label with the class that it overlaps most; or "none", by their values.
  std::string match = "one";

  Execution execution;
};

/// How well one class of the truth was found. A ratio of 0 pixels to 0 pixels is 0.
struct ClassScores {
  Label value = 0;
  std::int64_t truth_pixels = 0;
  /// The pixels of the labels that were paired with it, and those of them that are right.
  std::int64_t label_pixels = 0;
  std::int64_t overlap = 0;
  /// The IoU of the two bounding boxes, and the number of truths that it is the mean of.
  double box_iou = 0;
  std::int64_t boxes = 0;

  double precision() const;
  double recall() const;
  double dice() const;
  double iou() const;
};

/// A score is NaN without the image or truth that it needs, or if no pixel counts.
struct Scores {
  static constexpr double missing = std::numeric_limits<double>::quiet_NaN();

  /// Of the labels' shares, in bits.
  double entropy = missing;

  /// Of each pixel against the mean of its class in the image.
  double mse = missing;
  double rmse = missing;
  double mae = missing;
  double psnr = missing;
  /// Borsotti's Q, with each class as a region, and with each connected part as one.
  double q = missing;
  double q_regions = missing;

  /// After the matching. The means are over the classes.
  double accuracy = missing;
  double mean_precision = missing;
  double mean_recall = missing;
  double mean_dice = missing;
  double mean_iou = missing;
  double mean_box_iou = missing;

  /// These need no matching: the adjusted and the probabilistic Rand index, the variation of
  /// information in bits, and the covering of the truth by the labels.
  double ari = missing;
  double pri = missing;
  double vi = missing;
  double covering = missing;
};

struct Evaluation : Scores {
  bool has_image = false;
  bool has_truth = false;
  /// The pixels that count, those left out, and the number of labels among the former.
  std::int64_t pixels = 0;
  std::int64_t excluded = 0;
  std::int64_t k = 0;
  /// The truth's classes, ascending; with the match "none", the labels' too.
  std::vector<ClassScores> classes;
  /// For one truth: each label that was paired, ascending, with its class.
  std::vector<std::pair<Label, Label>> matching;
  std::vector<std::string> notices;
};

/// Scores a label map against the image that it was made from, against truths, or both.
///
/// Label maps may have any type and values. A pixel does not count if the image leaves it out, or
/// if it is masked or not finite in a label map; a label map's `nodata` is a class like any other.
/// Throws OptionError, or Error if the shapes differ.
Evaluation evaluate(const ImageView& labels, const std::optional<ImageView>& image,
                    std::span<const ImageView> truths = {}, const EvaluateOptions& options = {});

/// The scores of a set of images. `accuracy`, `covering` and the classes' scores come from pixel
/// counts summed over the images; the others are means over the images. `k` is the largest.
Evaluation pool(std::span<const Evaluation> evaluations);

}  // namespace isopleth
