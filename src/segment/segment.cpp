#include "isopleth/segment.hpp"

#include <mutex>

#include "image/view_source.hpp"
#include "isopleth/canvas.hpp"
#include "segment/label.hpp"

namespace isopleth {
namespace {

std::vector<PaintedImage> painted_views(std::span<const ImageView> views,
                                        const SegmentOptions& options) {
  std::vector<SourcePtr> images;
  for (const ImageView& view : views) images.push_back(std::make_shared<ViewSource>(view));
  return with_strokes(images, options);
}

Segmentation segment_view(
    const ImageView& view, const Model* model, const SegmentOptions& options,
    std::shared_ptr<KeptFeatures> kept = std::make_shared<KeptFeatures>(features_kept_once)) {
  const LocalImage image(view, options.spacing);
  const Progress progress(options.execution, (model == nullptr ? 2 : 1) + options.memberships +
                                                 options.fractions + options.field);
  const Fit fit = [&] {
    if (options.strokes.empty() || model != nullptr)
      return plan_labeling(image, study_of({&image, 1}), model, options, progress.execution());
    PaintedImage painted = std::move(painted_views({&view, 1}, options)[0]);
    painted.kept = std::move(kept);
    return plan_painted(std::move(painted), options, progress.execution());
  }();
  Tally tally;
  Segmentation result = label_in_memory(image, fit, options, progress.execution(), tally);
  if (model != nullptr) result.model.notices = misfit_notices(result);
  progress.finish();
  return result;
}

}  // namespace

Segmentation segment(const ImageView& image, const SegmentOptions& options) {
  return segment_view(image, nullptr, options);
}

Segmentation predict(const Model& model, const ImageView& image, const SegmentOptions& options) {
  return segment_view(image, &model, options);
}

struct Canvas::State {
  ImageView image;
  SegmentOptions options;
  std::shared_ptr<KeptFeatures> features;
  std::mutex turn;
};

Canvas::Canvas(const ImageView& image, SegmentOptions options, std::size_t memory)
    : state_(std::make_shared<State>()) {
  check_stroke_options(options);
  options.execution = {};
  state_->image = image;
  state_->options = std::move(options);
  state_->features = std::make_shared<KeptFeatures>(memory);
}

Segmentation Canvas::segment(const ImageView& strokes, const Execution& execution) {
  SegmentOptions options = state_->options;
  options.strokes = {strokes};
  options.execution = execution;
  const std::lock_guard lock(state_->turn);
  return segment_view(state_->image, nullptr, options, state_->features);
}

Model fit(std::span<const ImageView> images, const SegmentOptions& options) {
  if (!options.strokes.empty())
    return fit_strokes(painted_views(images, options), options, options.execution);
  std::vector<LocalImage> study;
  for (const ImageView& image : images)
    study.emplace_back(std::make_shared<ViewSource>(image), options.spacing);
  return fit_study(study_of(study), options, options.execution).model;
}

}  // namespace isopleth
