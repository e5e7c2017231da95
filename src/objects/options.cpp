#include "objects/options.hpp"

#include <fmt/format.h>

#include "isopleth/error.hpp"
#include "measure/options.hpp"
#include "segment/methods.hpp"
#include "segment/options.hpp"
#include "segment/strokes.hpp"

namespace isopleth {
namespace {

// An option that would do nothing is more likely a slip than meant.
void refuse_fitting_without_class(SegmentOptions given) {
  SegmentOptions plain{.channels = given.channels, .gray = given.gray};
  const OptionFields changed = changed_fields(fitting_fields(given), fitting_fields(plain));
  if (changed.empty()) return;
  throw OptionError(
      fmt::format("{} is for a segmentation; also give the class of the objects", changed[0].name));
}

void check_object_class(const ObjectsOptions& options, int label) {
  if (label < 1)
    throw OptionError(fmt::format("class is {}; classes count from 1, dark to bright", label));
  if (options.foreground != "auto")
    throw OptionError("foreground and class both say what the objects are; give only one");
  if (options.diameter)
    throw OptionError(
        "diameter is for finding objects, but a class is taken as it is; give only one");
  if (options.model) {
    check_labeling_options(options.segmentation, *options.model);
  } else {
    choose_method(options.segmentation);
  }
  const int k = options.model ? options.model->k() : options.segmentation.k.value_or(label);
  if (label > k)
    throw OptionError(fmt::format("class is {}, but there are only {} classes", label, k));
}

}  // namespace

OptionFields objects_fields(ObjectsOptions& options) {
  return {
      {"foreground", "NAME", "Whether objects are bright or dark; auto finds out",
       &options.foreground},
      {"diameter", "D", "The objects' typical diameter in pixels; found if left out",
       &options.diameter},
      {"class", "N", "Take this class of a segmentation, from 1, as the objects",
       &options.class_label},
      {"no_split", "", "Leave objects that touch as one", &options.no_split},
      {"min_pixels", "N", "Drop objects of fewer pixels", &options.min_pixels},
      {"max_pixels", "N", "Drop objects of more pixels", &options.max_pixels},
      {"exclude_border", "", "Drop objects that touch the image's edge", &options.exclude_border},
  };
}

void check_options(const ObjectsOptions& options, bool painted) {
  if (options.foreground != "auto" && options.foreground != "bright" &&
      options.foreground != "dark")
    throw OptionError(
        fmt::format("foreground is '{}'; give auto, bright or dark", options.foreground));
  if (options.min_pixels < 0)
    throw OptionError(fmt::format("min_pixels is {}; give 0 or more", options.min_pixels));
  if (options.max_pixels && *options.max_pixels < std::max(options.min_pixels, 1))
    throw OptionError(
        fmt::format("max_pixels is {}, which would drop every object", *options.max_pixels));
  if (options.diameter && !(*options.diameter >= 2 && *options.diameter <= 50000))
    throw OptionError(fmt::format("diameter is {}; give 2 to 50000 pixels", *options.diameter));
  check_spacing(options.spacing);
  check_options(options.measurements, true);
  if (painted && options.model) throw OptionError("give strokes or a model, not both");
  if (painted) return check_stroke_options(options.segmentation);
  if (options.class_label) return check_object_class(options, *options.class_label);
  if (options.model) throw OptionError("a model gives classes; also give the class of the objects");
  refuse_fitting_without_class(options.segmentation);
}

}  // namespace isopleth
