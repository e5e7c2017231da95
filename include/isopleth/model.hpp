#pragma once

#include <optional>
#include <string>
#include <vector>

namespace isopleth {

inline constexpr int max_classes = 1024;
inline constexpr int max_median = 255;

/// One list for each class, with a value for each channel.
using Centers = std::vector<std::vector<double>>;

/// The filters between an image and the values that are clustered, in the order in which they run
/// unless they say otherwise.
struct Preparation {
  /// The channels of the images that it is for. A gray image counts as three equal channels.
  int input_channels = 1;
  /// The channels to keep; all of them if empty.
  std::vector<int> channels;
  /// Three channels become their luma, other numbers their mean.
  bool gray = false;
  /// The gray value is rounded even if the image holds floats.
  bool round_gray = false;
  /// Subtracted from 64-bit integers whose last digits a double would lose.
  double offset = 0;
  /// A map of straight pieces from ascending values to ascending values; none if empty.
  std::vector<double> stretch_from;
  std::vector<double> stretch_to;
  /// sRGB, with this value as white, becomes CIE Lab.
  std::optional<double> lab_white;

  /// Values become 8-bit levels, (value - offset) / step, which are averaged over a square.
  struct BoxFilter {
    double offset = 0;
    double step = 1;
    int window = 1;
    bool operator==(const BoxFilter&) const = default;
  };
  std::optional<BoxFilter> box;

  /// Right after `gray`: pixels with a value outside these two are left out; none if empty.
  std::vector<double> range;
  /// Before `box`: each pixel is divided by its length.
  bool unit_length = false;
  /// Before `box`: each channel becomes (value - mean) / deviation; none if empty.
  std::vector<double> means;
  std::vector<double> deviations;
  /// Last: an opening and a closing by reconstruction, each with this many steps; 0 for none.
  int reconstruction = 0;
  /// After all else: each channel becomes its local mean, and measures of texture follow them.
  bool texture = false;

  bool operator==(const Preparation&) const = default;
};

/// A Gaussian for each class, over a few features: axes[a] . (pixel - origin).
struct Mixture {
  std::vector<double> origin;
  std::vector<std::vector<double>> axes;
  /// One of each for a class. A covariance is a square matrix, row by row.
  std::vector<double> weights;
  std::vector<std::vector<double>> means;
  std::vector<std::vector<double>> covariances;

  bool operator==(const Mixture&) const = default;
};

/// How an image's channels become the bands whose features are taken.
struct Bands {
  /// Each channel becomes (value - mean) / deviation.
  std::vector<double> means;
  std::vector<double> deviations;
  /// Those are projected on each of these; none if empty.
  std::vector<std::vector<double>> axes;
  /// The slices on each side, up to 2, that the blur of a volume takes in.
  int slice_reach = 0;

  bool operator==(const Bands&) const = default;
};

/// Typical painted pixels. A pixel takes the label of the nearest.
struct Prototypes {
  Bands bands;
  /// The axes along which distances are taken, each with a weight for each feature of the bands.
  std::vector<std::vector<double>> projection;
  /// One of each for a prototype, by ascending label.
  std::vector<std::vector<double>> places;
  std::vector<int> labels;
  /// One for each label in use: the factor on the squared distances to its prototypes.
  std::vector<double> weights;

  bool operator==(const Prototypes&) const = default;
};

/// Fitted classes: all that labeling needs. Class i, from 0, has label i + 1.
struct Model {
  std::string method;
  Preparation preparation;

  /// The classes, among the prepared values.
  struct Classes {
    Centers centers;
    /// One channel: the highest value of each class but the last.
    std::vector<double> thresholds;
    /// Several channels: added to a pixel's squared distance from each center; none if empty.
    std::vector<double> penalties;
    /// Gives memberships, and for several channels the labels too, in place of the distances.
    std::optional<Mixture> mixture;
    bool operator==(const Classes&) const = default;
  };
  Classes classes;

  /// The exponent of fuzzy memberships, for a method that has them.
  std::optional<double> fuzziness;
  /// With it, memberships go by a Gaussian kernel of this width.
  std::optional<double> kernel_width;
  /// With one for each class, they are typicalities, which are 1/2 at that distance.
  std::vector<double> radii;
  /// Each class's memberships pass a 3 x 3 median filter, and the greatest gives the label.
  bool membership_median = false;
  /// The side of the median filter on the labels; 1 for none.
  int median = 1;
  /// After it, patches of fewer pixels join their largest neighbor.
  int min_pixels = 0;
  /// Each image becomes its own z-scores, which are then the units of the classes.
  bool normalize_images = false;
  /// Each image is denoised first, and doubtful pixels follow their neighbors.
  bool smooth = false;
  /// With `smooth`: where labels are speckled, pixels also follow the majority around them.
  bool despeckle = false;
  /// Each image is first rid of its own smooth field of gain.
  bool bias_field = false;
  /// Without that: each image is rid of uneven light, if that makes its classes far clearer.
  bool shading = false;

  /// How the fit went, for methods that have these. `starts` are in the image's units.
  Centers starts;
  std::optional<int> iterations;
  /// What the number of classes rests on.
  std::string basis;
  /// Another number of classes that suits the image almost as well, if the choice was close.
  std::optional<int> runner_up;
  /// What a user might not expect, such as fewer classes than were asked for. Not saved.
  std::vector<std::string> notices;

  /// From strokes. They give the labels, and the centers are only the painted pixels' means.
  std::optional<Prototypes> prototypes;

  /// False for a number below k that the strokes skipped.
  bool uses_label(int label) const;
  int k() const { return static_cast<int>(classes.centers.size()); }
  /// The classes' centers and thresholds in the image's own units.
  Centers centers() const;
  std::vector<double> thresholds() const;

  bool operator==(const Model&) const = default;
};

/// Throws Error if the parts of a model that was read or put together do not fit each other.
void validate(const Model& model);

}  // namespace isopleth
