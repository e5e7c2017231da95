#include "isopleth/segment.hpp"

#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/view_source.hpp"
#include "segment/fit.hpp"
#include "segment/label.hpp"
#include "segment/memberships.hpp"
#include "segment/options.hpp"
#include "segment/tissue/tissue.hpp"

namespace isopleth {
namespace {

Segmentation apply_model(const SourcePtr& image, Model model, const SegmentOptions& options,
                         const Execution& execution, const Points* own_points) {
  Segmentation result{Image(label_type(model.k()), image->layout().shape), std::move(model)};
  const bool memberships = options.memberships && result.model.k() > 0;
  const double labeled = memberships ? 0.25 : 1;
  ImageSink sink(result.labels);
  const Tally tally =
      label_image(image, result.model, sink, part_of(execution, 0, labeled), own_points);
  result.excluded = tally.counts[0];
  result.counts.assign(tally.counts.begin() + 1, tally.counts.end());
  result.centers = result.model.centers();
  result.sse = tally.errors.value();
  if (memberships) {
    result.memberships =
        render(*memberships_of(image, result.model), part_of(execution, labeled, 1));
  }
  return result;
}

}  // namespace

Segmentation segment(const ImageView& image, const SegmentOptions& options) {
  constexpr double fitted = 0.6;
  const SourcePtr source = std::make_shared<ViewSource>(image);
  if (options.smooth || options.bias_field) return segment_tissue(source, options);
  Fit found = fit_study(study_of({source}), options, part_of(options.execution, 0, fitted));
  return apply_model(source, std::move(found.model), options, part_of(options.execution, fitted, 1),
                     &found.points);
}

Model fit(std::span<const ImageView> images, const SegmentOptions& options) {
  std::vector<SourcePtr> sources;
  for (const ImageView& image : images) sources.push_back(std::make_shared<ViewSource>(image));
  Model model = options.smooth || options.bias_field
                    ? fit_tissue(sources, options)
                    : fit_study(study_of(std::move(sources)), options, options.execution).model;
  if (options.execution.progress) options.execution.progress(1);
  return model;
}

Segmentation predict(const Model& model, const ImageView& image, const SegmentOptions& options) {
  validate(model);
  check_labeling_options(options, model);
  Model applied = model;
  applied.notices.clear();
  applied.smooth |= options.smooth;
  applied.bias_field |= options.bias_field;
  const SourcePtr source = std::make_shared<ViewSource>(image);
  if (applied.smooth || applied.bias_field) return predict_tissue(applied, source, options);
  return apply_model(source, std::move(applied), options, options.execution, nullptr);
}

}  // namespace isopleth
