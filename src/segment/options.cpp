#include "segment/options.hpp"

#include <fmt/core.h>

#include "isopleth/error.hpp"
#include "segment/methods.hpp"

namespace isopleth {

OptionFields fitting_fields(SegmentOptions& options) {
  static const std::string init_help =
      fmt::format("Start of {}: one of {}", methods_with_a_start(), start_names());
  return {
      {"k", "N", "Number of classes; found if left out", &options.k},
      {"method", "NAME",
       "Clustering method; modes by default; with k, kmeans, or gmm with smooth, bias-field or "
       "texture",
       &options.method},
      {"init", "NAME", init_help, &options.init},
      {"centers", "VALUES", "Their start outright: 10,100,200, or one R,G,B for each class",
       &options.centers},
      {"seed", "N", "Seed of random starts", &options.seed},
      {"fuzziness", "M", "Exponent of fcm, frfcm, kfcm and pcm, above 1", &options.fuzziness},
      {"alpha", "A", "Divisor of ikm's peak window", &options.alpha},
      {"bandwidth", "R", "Radius of meanshift's window; found if left out", &options.bandwidth},
      {"thresholds", "VALUES", "Fixed class boundaries for one channel, such as 50,150",
       &options.thresholds},
      {"channels", "LIST", "Channels to use, from 0, such as 0,2", &options.channels},
      {"gray", "", "Cluster luma, or the mean of channels that are not three", &options.gray},
      {"range", "LOW,HIGH", "Leave out pixels with other values", &options.range},
      {"normalize", "NAME",
       "bands (z-scores of each channel), images (of each image) or spectra (unit length)",
       &options.normalize},
      {"color_space", "NAME", "rgb (the values as they are) or lab", &options.color_space},
      {"stretch", "", "Stretch the middle of the range before clustering", &options.stretch},
      {"median", "N", "Median filter of N x N on the labels, N odd", &options.median},
      {"smooth", "", "Let neighbors decide where noise leaves a pixel in doubt", &options.smooth},
      {"bias_field", "", "Remove uneven gain first, as from an MRI coil or uneven light",
       &options.bias_field},
      {"keep_shading", "",
       "Leave uneven light in, which modes otherwise removes where it hides the classes",
       &options.keep_shading},
  };
}

OptionFields model_fields(SegmentOptions& options) {
  OptionFields fields = fitting_fields(options);
  fields.push_back({"min_pixels", "N", "Patches of fewer pixels join their largest neighbor",
                    &options.min_pixels});
  fields.push_back({"texture", "", "Cluster local texture as well as value", &options.texture});
  return fields;
}

OptionFields labeling_fields(SegmentOptions& options) {
  return {
      {"memberships", "",
       "Also give each pixel's membership in each class of gmm or a fuzzy method",
       &options.memberships},
      {"fractions", "", "Also give each class's share of each pixel (partial volumes)",
       &options.fractions},
      {"field", "", "Also give the bias field", &options.field},
  };
}

void check_labeling_options(const SegmentOptions& options, const Model& model) {
  SegmentOptions given = options;
  given.smooth = given.bias_field = false;
  given.min_pixels = 0;
  SegmentOptions defaults;
  const OptionFields changed = changed_fields(model_fields(given), model_fields(defaults));
  if (!changed.empty()) {
    throw OptionError(
        fmt::format("{} cannot be set along with a model, which fixes it; give it when fitting",
                    changed[0].name));
  }
  if (!options.strokes.empty()) throw OptionError("give strokes or a model, not both");
  if ((model.prototypes || model.preparation.texture) &&
      (options.smooth || options.bias_field || options.fractions))
    throw OptionError("a model of strokes or texture takes no smooth, bias_field or fractions");
  if (options.min_pixels < 0)
    throw OptionError(fmt::format("min_pixels is {}; give 0 or more", options.min_pixels));
  if (options.field && !options.bias_field && !model.bias_field)
    throw OptionError("field needs bias_field, or a model that was fitted with it");
  if (options.memberships && !model.fuzziness && !model.classes.mixture) {
    throw OptionError(fmt::format(
        "memberships need a model of fcm or gmm, or a relative of fcm, not of {}", model.method));
  }
}

}  // namespace isopleth
