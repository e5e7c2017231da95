#include "segment/tissue/tissue_labels.hpp"

#include <numeric>

#include "cluster/clustering.hpp"
#include "filter/window.hpp"
#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/view_source.hpp"
#include "segment/class_means.hpp"
#include "segment/label.hpp"
#include "segment/memberships.hpp"
#include "segment/methods.hpp"
#include "segment/preparation.hpp"
#include "segment/tissue/potts.hpp"

namespace isopleth {
namespace {

// What the agreement of all neighbors is worth, in noise variances of squared distance.
constexpr double neighbors_worth = 4;

// The noise variance along one channel, behind the preparation's filters.
double prepared_variance(const Grain& grain, const Model& model) {
  const Centers centers = model.centers();
  const Centers prepared = to_prepared_units(centers, model.preparation);
  const std::size_t channels = centers[0].size();
  double sum = 0;
  for (std::size_t c = 0; c < channels; ++c) {
    Centers moved = centers;
    for (std::vector<double>& center : moved) center[c] += grain.sigmas[c % grain.sigmas.size()];
    moved = to_prepared_units(moved, model.preparation);
    for (std::size_t j = 0; j < moved.size(); ++j) sum += squared_gap(moved[j], prepared[j]);
  }
  return sum / static_cast<double>(channels * centers.size());
}

// `modes` shifts its boundaries toward small classes, because noise throws more pixels into them
// than out. Denoising ends that, so as much of the shift is taken back as noise can account for.
Model::Classes without_allowance_for_noise(Model::Classes classes, double variance) {
  // Twice the logarithm of the ratio of two classes' sizes, at 20 to 1.
  const double allowance = 6 * variance;
  for (std::size_t j = 0; j < classes.thresholds.size(); ++j) {
    const double low = classes.centers[j][0];
    const double high = classes.centers[j + 1][0];
    const double reach = allowance / (2 * (high - low));
    double& threshold = classes.thresholds[j];
    if (reach > 0)
      threshold = std::clamp(std::midpoint(low, high), threshold - reach, threshold + reach);
  }
  std::ranges::sort(classes.thresholds);
  if (classes.penalties.empty()) return classes;
  const double least = std::ranges::min(classes.penalties);
  for (double& penalty : classes.penalties) penalty = std::max(least, penalty - allowance);
  return classes;
}

void follow_neighbors(const Restoration& image, const Model& model, const PerAxis& spacing,
                      Image& labels, const Execution& execution) {
  const SourcePtr values = prepare(image.denoised, model.preparation);
  for (std::int64_t frame = 0; frame < std::ssize(image.grains); ++frame) {
    const Grain& grain = image.grains[frame];
    apply_potts_prior(*values, frame, model.classes,
                      neighbors_worth * prepared_variance(grain, model),
                      stencil_of(labels.shape(), spacing, grain.lag), labels, execution);
  }
}

}  // namespace

Segmentation label_tissue(const Restoration& image, const Model& model,
                          const SegmentOptions& options) {
  const Execution& execution = options.execution;
  Layout layout = image.denoised->layout();
  Segmentation result{Image(label_type(model.k()), layout.shape), model};
  Model by_value = model;
  by_value.smooth = by_value.bias_field = false;
  by_value.median = 1;
  if (model.method == choose_method({}).name && model.k() > 1 && !image.grains.empty()) {
    const Grain& cleanest = *std::ranges::min_element(image.grains, {}, &Grain::sigmas);
    by_value.classes =
        without_allowance_for_noise(model.classes, prepared_variance(cleanest, model));
  }
  ImageSink sink(result.labels);
  label_image(image.denoised, by_value, sink, execution);
  if (model.k() > 1) {
    follow_neighbors(image, by_value, options.spacing.value_or(unit_spacing), result.labels,
                     execution);
  }
  if (model.median > 1) {
    const auto labels = std::make_shared<ViewSource>(result.labels.view());
    result.labels = render(*median_of_labels(labels, model.median), execution);
  }

  const ClassMeans means = measure_classes(*prepare(image.flattened, model.preparation),
                                           result.labels, model.classes.centers, execution);
  result.centers = to_image_units(means.centers, model.preparation);
  result.excluded = means.counts[0];
  result.counts.assign(means.counts.begin() + 1, means.counts.end());
  result.sse = means.sse;
  if (options.memberships && model.k() > 0)
    result.memberships = render(*memberships_of(image.denoised, model), execution);
  if (options.field) {
    layout.channels = image.channels;
    result.field = render(*field_gains(layout, image.fields), execution);
    for (const Field& field : image.fields) {
      std::vector<double>& levels = result.black_levels.emplace_back(image.channels);
      std::ranges::transform(field.channels, levels.begin(), &ChannelField::black);
    }
  }
  return result;
}

}  // namespace isopleth
