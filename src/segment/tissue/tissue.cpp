#include "segment/tissue/tissue.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cluster/class_shares.hpp"
#include "image/driver.hpp"
#include "isopleth/error.hpp"
#include "segment/classes.hpp"
#include "segment/methods.hpp"
#include "segment/tissue/tissue_labels.hpp"

namespace isopleth {
namespace {

PerAxis checked_spacing(const SegmentOptions& options) {
  const PerAxis spacing = options.spacing.value_or(unit_spacing);
  for (const double length : spacing) {
    if (length > 0 && std::isfinite(length)) continue;
    throw OptionError(fmt::format("the spacing holds {}; lengths must be positive", length));
  }
  return spacing;
}

Restoration restore_for_fit(const SourcePtr& image, const SegmentOptions& options) {
  return restore(image, restoration_plan(options, image->layout().channels),
                 checked_spacing(options), options.execution);
}

Model fit_restorations(std::span<const Restoration> images, const SegmentOptions& options) {
  const auto fit = [&](bool denoised, const SegmentOptions& plain) {
    std::vector<SourcePtr> sources;
    for (const Restoration& image : images)
      sources.push_back(denoised ? image.denoised : image.flattened);
    return fit_study(study_of(std::move(sources)), plain, plain.execution);
  };
  return fit_restored(fit, options);
}

// A class of `modes` may have been nothing but noise.
bool drop_emptied_class(Model::Classes& classes, const std::vector<std::int64_t>& counts) {
  const std::ptrdiff_t empty = std::ranges::find(counts, 0) - counts.begin();
  if (empty == std::ssize(counts)) return false;
  const auto drop = [empty](auto& list) {
    if (!list.empty()) list.erase(list.begin() + std::min(empty, std::ssize(list) - 1));
  };
  drop(classes.centers);
  drop(classes.thresholds);
  drop(classes.penalties);
  return true;
}

// Colors of nearly equal brightness can change places once their pixels are settled.
bool sort_by_final_centers(Model::Classes& classes, const Centers& centers) {
  if (centers.empty() || centers[0].size() == 1) return false;
  const std::vector<std::size_t> order = dark_to_bright(centers);
  if (std::ranges::is_sorted(order)) return false;
  const Model::Classes unsorted = classes;
  for (std::size_t i = 0; i < order.size(); ++i) {
    classes.centers[i] = unsorted.centers[order[i]];
    if (!classes.penalties.empty()) classes.penalties[i] = unsorted.penalties[order[i]];
  }
  return true;
}

}  // namespace

Model fit_restored(const RestoredFit& fit, const SegmentOptions& options) {
  const Method method = choose_method(options);
  SegmentOptions plain = options;
  plain.smooth = plain.bias_field = plain.field = false;
  plain.method = method.name;
  std::string basis;
  // `modes` counts classes against the noise, so it must see the noise.
  if (options.smooth && !options.k && method.start.k == KRule::given) {
    const Model counted = fit(false, {.channels = options.channels,
                                      .gray = options.gray || method.start.gray_only,
                                      .color_space = options.color_space,
                                      .stretch = options.stretch,
                                      .execution = options.execution})
                              .model;
    if (counted.k() > 0) plain.k = counted.k();
    basis = counted.basis;
  }
  auto [model, points] = fit(method.solve_in_context == nullptr, plain);
  if (options.bias_field && model.method == "kmeans" && model.k() > 1) {
    Model::Classes weighed = settle_classes(weigh_class_shares(points, model.classes.centers),
                                            points, model.preparation);
    if (std::ssize(weighed.centers) == model.k()) model.classes = std::move(weighed);
  }
  if (!basis.empty()) model.basis = basis;
  model.smooth = options.smooth;
  model.bias_field = options.bias_field;
  return model;
}

Model fit_tissue(const std::vector<SourcePtr>& images, const SegmentOptions& options) {
  if (images.size() == 1) return segment_tissue(images[0], options).model;
  std::vector<Restoration> restored;
  restored.reserve(images.size());
  for (const SourcePtr& image : images) restored.push_back(restore_for_fit(image, options));
  return fit_restorations(restored, options);
}

Segmentation segment_tissue(const SourcePtr& image, const SegmentOptions& options) {
  const Restoration restored = restore_for_fit(image, options);
  Model model = fit_restorations({&restored, 1}, options);
  Segmentation result = label_tissue(restored, model, options);
  const int fitted = model.k();
  while (drop_emptied_class(model.classes, result.counts))
    result = label_tissue(restored, model, options);
  if (sort_by_final_centers(model.classes, result.centers))
    result = label_tissue(restored, model, options);
  if (model.k() < fitted) {
    result.model.notices.push_back(
        fmt::format("smoothing left {} of {} classes", model.k(), fitted));
  }
  return result;
}

Segmentation predict_tissue(const Model& model, const SourcePtr& image,
                            const SegmentOptions& options) {
  const Restoration restored = restore(image, model, checked_spacing(options), options.execution);
  return label_tissue(restored, model, options);
}

}  // namespace isopleth
