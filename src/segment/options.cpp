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
       "Clustering method; modes by default; with k, kmeans, or gmm with smooth or bias-field",
       &options.method},
      {"init", "NAME", init_help, &options.init},
      {"centers", "VALUES", "Their start outright: 10,100,200, or one R,G,B for each class",
       &options.centers},
      {"seed", "N", "Seed of random starts", &options.seed},
      {"fuzziness", "M", "Exponent of fcm, above 1", &options.fuzziness},
      {"alpha", "A", "Divisor of ikm's peak window", &options.alpha},
      {"channels", "LIST", "Channels to use, from 0, such as 0,2", &options.channels},
      {"gray", "", "Cluster luma, or the mean of channels that are not three", &options.gray},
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

OptionFields labeling_fields(SegmentOptions& options) {
  return {
      {"memberships", "", "Also give each pixel's share in each class of fcm or gmm",
       &options.memberships},
      {"field", "", "Also give the bias field", &options.field},
  };
}

void check_labeling_options(const SegmentOptions& options, const Model& model) {
  SegmentOptions given = options;
  given.smooth = given.bias_field = false;
  SegmentOptions defaults;
  const OptionFields changed = changed_fields(fitting_fields(given), fitting_fields(defaults));
  if (!changed.empty()) {
    throw OptionError(
        fmt::format("{} cannot be set along with a model, which fixes it; give it when fitting",
                    changed[0].name));
  }
  if (options.field && !options.bias_field && !model.bias_field)
    throw OptionError("field needs bias_field, or a model that was fitted with it");
  if (options.memberships && !model.fuzziness && !model.classes.mixture) {
    throw OptionError(
        fmt::format("memberships need a model of fcm or gmm, not of {}", model.method));
  }
}

}  // namespace isopleth
