#pragma once

#include <array>
#include <compare>
#include <concepts>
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

/// A value in a label map. It holds those of every pixel type exactly, as no built-in type does on
/// every system. In a color-coded map a gray is its level, and any other color the decimal number
/// 1RRRGGGBBB.
class Label {
 public:
  constexpr Label() = default;
  constexpr Label(std::floating_point auto value) : nearest_(static_cast<double>(value)) {}
  constexpr Label(std::integral auto value) : nearest_(static_cast<double>(value)) {
    if constexpr (sizeof value == 8) {
      rest_ = (static_cast<double>(value >> 32) * 0x1p32 - nearest_) +
              static_cast<double>(value & 0xFFFFFFFF);
    }
  }

  /// Arithmetic goes through the nearest double.
  constexpr operator double() const { return nearest_; }
  /// Exact for a whole number that the type holds.
  template <std::integral Integer>
  constexpr explicit operator Integer() const {
    if (std::same_as<Integer, bool>) return nearest_ != 0;
    const auto high = static_cast<std::int64_t>(nearest_ / 0x1p32);
    const auto low =
        static_cast<std::int64_t>(nearest_ - static_cast<double>(high) * 0x1p32 + rest_);
    return static_cast<Integer>((static_cast<std::uint64_t>(high) << 32) + low);
  }

  friend constexpr auto operator<=>(const Label&, const Label&) = default;
  template <class Number>
  requires std::is_arithmetic_v<Number>
  constexpr std::partial_ordering operator<=>(Number other) const { return *this <=> Label(other); }
  template <class Number>
  requires std::is_arithmetic_v<Number>
  constexpr bool operator==(Number other) const { return *this == Label(other); }

 private:
  double nearest_ = 0;
  /// What an integer of over 53 bits has beyond `nearest_`.
  double rest_ = 0;
};

struct EvaluateOptions {
  /// Leave out the pixels whose truth is one of these values.
  std::vector<double> ignore;
  /// Leave out the pixels whose label is one of these values.
  std::vector<double> ignore_label;
  /// How labels are paired with the truth's classes: "one" to one, with the largest total overlap;
  /// "many", each label with the class that it overlaps most; or "none", by their values.
  std::string match = "one";

  Execution execution;

  /// The truth's class that is no object. It is left out of the means over classes. If there is
  /// none, 0 is no object, but is in the means.
  std::optional<double> background;
  /// The size of a pixel along (z, y, x), as in `Geometry`, and its unit; 1 if it is not given.
  std::optional<std::array<double, 3>> spacing;
  std::string unit;
  /// How far apart two surfaces may be and still agree; by default a pixel's longest side.
  std::optional<double> tolerance;
  /// Skip `hausdorff`, `hd95` and `surface_dice`, which take most of the time on speckled labels.
  bool no_boundaries = false;
};

/// How well one class of the truth was found. A ratio of 0 pixels to 0 pixels is 0.
struct ClassScores {
  Label value = 0;
  std::int64_t truth_pixels = 0;
  /// The pixels of the labels that were paired with it, and those of them that are right.
  std::int64_t label_pixels = 0;
  std::int64_t overlap = 0;
  /// The IoU of the two bounding boxes.
  double box_iou = 0;
  /// How many truths `box_iou` and the four scores below are the means of.
  std::int64_t boxes = 0;
  /// The largest distance between the two surfaces, and its 95th percentile. Both are the image's
  /// diagonal if the labels or the truth lack the class.
  double hausdorff = std::numeric_limits<double>::quiet_NaN();
  double hd95 = std::numeric_limits<double>::quiet_NaN();
  /// The share of the two surfaces that lies within the tolerance of the other.
  double surface_dice = std::numeric_limits<double>::quiet_NaN();
  /// The labels' area or volume less the truth's.
  double volume_difference = 0;
  /// The first label that was paired with it, if `label_pixels` is above 0.
  Label label = 0;

  double precision() const;
  double recall() const;
  double dice() const;
  double iou() const;
};

struct ObjectCounts {
  std::int64_t truth = 0;
  std::int64_t found = 0;
  /// The pairs with an IoU above 0.5, and the sum of their IoUs.
  std::int64_t matched = 0;
  double iou_sum = 0;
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

  /// Cohen's kappa, and more means over the classes. Volume differences count without their sign.
  double kappa = missing;
  double mean_hausdorff = missing;
  double mean_hd95 = missing;
  double mean_surface_dice = missing;
  double mean_volume_difference = missing;

  /// Of the objects: each value but the background's, or each connected part if there is just one
  /// such value. NaN if neither map has any.
  double object_precision = missing;
  double object_recall = missing;
  double object_f1 = missing;
  double panoptic_quality = missing;
};

struct Evaluation : Scores {
  bool has_image = false;
  bool has_truth = false;
  /// The pixels that count, those left out, and the number of labels among the former.
  std::int64_t pixels = 0;
  std::int64_t excluded = 0;
  std::int64_t k = 0;
  /// The truth's classes, ascending; with the match "none", the labels' too. Then one without
  /// truth pixels for each label that found no class, under its own value if that is free.
  std::vector<ClassScores> classes;
  /// For one truth: each label that was paired, ascending, with its class.
  std::vector<std::pair<Label, Label>> matching;
  std::vector<std::string> notices;
  /// A row for each of `classes`, with the pixels of it that were labeled as each. Empty if there
  /// are more than 256.
  std::vector<std::int64_t> confusion;
  ObjectCounts objects;
  std::optional<Label> background;
  /// Of distances: that of the options, "pixel" without a spacing, or "mixed" in a pool of several.
  std::string unit;
};

/// Scores a label map against the image that it was made from, against truths, or both.
///
/// Label maps may have any type and values. A pixel does not count if the image or a truth leaves
/// it out, or the labels' mask does. The labels' `nodata` is a label like any other, and against a
/// truth their NaN is label 0.
/// Throws OptionError, or Error if the shapes differ.
Evaluation evaluate(const ImageView& labels, const std::optional<ImageView>& image,
                    std::span<const ImageView> truths = {}, const EvaluateOptions& options = {});

/// The scores of a set of images. Those that rest on counts of pixels or objects come from the sums
/// of these over the images; the others are means over the images. `k` is the largest.
Evaluation pool(std::span<const Evaluation> evaluations);

}  // namespace isopleth
