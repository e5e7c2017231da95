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

constexpr double tissue_passes = 16;

Segmentation apply_model(const SourcePtr& image, Model model, const SegmentOptions& options,
                         const Execution& execution, const Points* own_points) {
  Segmentation result{Image(label_type(model.k()), image->layout().shape), std::move(model)};
  const bool memberships = options.memberships && result.model.k() > 0;
  ImageSink sink(result.labels);
  const Tally tally = label_image(image, result.model, sink, execution, own_points);
  result.excluded = tally.counts[0];
  result.counts.assign(tally.counts.begin() + 1, tally.counts.end());
  result.centers = result.model.centers();
  result.sse = tally.errors.value();
  if (memberships) {
    result.memberships = render(*memberships_of(image, result.model), execution);
  }
  return result;
}

}  // namespace

Segmentation segment(const ImageView& image, const SegmentOptions& options) {
  const SourcePtr source = std::make_shared<ViewSource>(image);
  const bool tissue = options.smooth || options.bias_field;
  const Progress progress(options.execution, (tissue ? tissue_passes : 2) + options.memberships);
  Segmentation result;
  if (tissue) {
    result = segment_tissue(source, progress.attach(options));
  } else {
    Fit found = fit_study(study_of({source}), options, progress.execution());
    result =
        apply_model(source, std::move(found.model), options, progress.execution(), &found.points);
  }
  progress.finish();
  return result;
}

Model fit(std::span<const ImageView> images, const SegmentOptions& options) {
  std::vector<SourcePtr> sources;
  for (const ImageView& image : images) sources.push_back(std::make_shared<ViewSource>(image));
  if (!options.smooth && !options.bias_field)
    return fit_study(study_of(std::move(sources)), options, options.execution).model;
  const Progress progress(options.execution, tissue_passes * sources.size());
  Model model = fit_tissue(sources, progress.attach(options));
  progress.finish();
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
  const bool tissue = applied.smooth || applied.bias_field;
  const Progress progress(options.execution, (tissue ? tissue_passes : 1) + options.memberships);
  Segmentation result =
      tissue ? predict_tissue(applied, source, progress.attach(options))
             : apply_model(source, std::move(applied), options, progress.execution(), nullptr);
  progress.finish();
  return result;
}

}  // namespace isopleth
