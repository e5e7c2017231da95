#include "workflow/segment_files.hpp"

#include <fmt/core.h>

#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "image/view_source.hpp"
#include "io/codecs.hpp"
#include "io/formats.hpp"
#include "measure/ground_areas.hpp"
#include "report/pictures.hpp"
#include "segment/fit.hpp"
#include "segment/label.hpp"
#include "workflow/fit_files.hpp"
#include "workflow/streamed_outputs.hpp"

namespace isopleth {
namespace {

std::string mask_role(int label) {
  return fmt::format("class-{}", label);
}

std::optional<int> known_k(const SegmentPlan& plan) {
  return plan.model ? plan.model->k() : plan.options.k;
}

bool smooths(const SegmentPlan& plan) {
  return plan.options.smooth || (plan.model && plan.model->smooth);
}

// Of each pixel, when the outputs are made in memory.
double output_size(const SegmentPlan& plan, double pixel_size) {
  constexpr int k_if_unknown = 8;
  constexpr double overlay_size = 8;
  const int k = known_k(plan).value_or(k_if_unknown);
  // Pictures are made one after another.
  const double picture = std::max(
      {plan.overlay ? overlay_size : 0, plan.quantized ? pixel_size : 0, plan.masks ? 1.0 : 0});
  // The denoised values and the field are floats, of at most four times a pixel's size.
  const double floats = (smooths(plan) + plan.options.field) * sizeof(float) * pixel_size;
  // Masked memberships have a mask of their own.
  return size_of(label_type(k)) + picture + floats +
         (plan.options.memberships + plan.options.fractions) * (k * sizeof(float) + 1);
}

bool has_features(const Model& model) {
  return model.prototypes || model.preparation.texture;
}

double thread_memory(const SegmentPlan& plan) {
  if (!plan.strokes.empty()) return labeling_memory(true);
  return plan.model ? labeling_memory(smooths(plan) || has_features(*plan.model))
                    : fitting_memory(plan.options);
}

Fit fit_own_strokes(Task& task, const SegmentPlan& plan, const OpenedFile& file,
                    const Execution& execution) {
  std::vector<std::string> notices;
  PaintedImage painted =
      open_painted(task.job, file, plan.strokes[task.index], {execution.threads}, notices);
  task.add_notices(notices);
  painted.kept = std::make_shared<KeptFeatures>(features_kept_once);
  return plan_painted(std::move(painted), plan.options, execution);
}

Segmentation segment_painted(Task& task, const SegmentPlan& plan, const ImageFile& loaded,
                             const Execution& execution) {
  const Progress progress(execution, 2);
  const OpenedFile file{loaded, std::make_shared<ViewSource>(loaded.image.view())};
  Tally tally;
  return label_in_memory(LocalImage(file.source, {}),
                         fit_own_strokes(task, plan, file, progress.execution()), plan.options,
                         progress.execution(), tally);
}

// Claims the outputs, as far as their names are known before the classes. Returns the labels' path.
std::filesystem::path claim_outputs(Task& task, const SegmentPlan& plan, const Shape& shape,
                                    std::string_view label_extension) {
  std::filesystem::path labels = task.claim_labels(shape, label_extension);
  const std::string extension = whole_extension(labels);
  // A PNG holds no floats.
  const std::string for_floats = has_extension(labels, ".png") ? ".tif" : extension;
  if (plan.overlay) task.claim("overlay", ".png");
  if (plan.quantized) task.claim("quantized", extension);
  for (int label = 1; plan.masks && label <= known_k(plan).value_or(1); ++label) {
    if (plan.strokes.empty() && (!plan.model || plan.model->uses_label(label)))
      task.claim(mask_role(label), extension);
  }
  if (plan.options.memberships) task.claim("memberships", for_floats);
  if (plan.options.fractions) task.claim("fractions", for_floats);
  if (plan.options.field) task.claim("field", for_floats);
  return labels;
}

SegmentedFile segment_in_memory(Task& task, const SegmentPlan& plan, const Execution& execution) {
  const ImageFile file = task.loader.load(task.input, execution.threads);
  task.add_notices(file.notices);
  const Image& image = file.image;
  require_memory(image, output_size(plan, size_of(image.type()) * image.channels()));
  SegmentedFile done{.labels = claim_outputs(task, plan, image.shape(), file.label_extension)};

  SegmentOptions options = plan.options;
  options.execution = execution;
  options.spacing = image.geometry.spacing;
  Segmentation& result = done.result;
  result = plan.model             ? predict(*plan.model, image.view(), options)
           : plan.strokes.empty() ? segment(image.view(), options)
                                  : segment_painted(task, plan, file, execution);
  task.add_notices(result.model.notices);
  done.sizes = class_sizes(result, image.shape(), image.geometry);

  task.outputs.add_labels(done.labels, result.labels, image.geometry);
  const auto add = [&](std::string_view role, const Image& extra, const std::string& extension,
                       const Geometry& geometry) {
    done.extras.push_back(task.claim(role, extension_for(extra, extension)));
    task.outputs.add_image(done.extras.back(), extra, geometry);
  };
  const std::string extension = whole_extension(done.labels);
  if (plan.overlay)
    add("overlay", overlay_picture(image, result.labels, {execution.threads}), ".png", {});
  if (plan.quantized) {
    add("quantized", quantized_image(result.labels, result.centers, image.type()), extension,
        image.geometry);
  }
  for (int label = 1; plan.masks && label <= result.model.k(); ++label) {
    if (result.model.uses_label(label))
      add(mask_role(label), class_mask(result.labels, label), extension, image.geometry);
  }
  if (options.memberships && result.model.k() > 0)
    add("memberships", result.memberships, extension, image.geometry);
  if (options.fractions && result.model.k() > 0)
    add("fractions", result.fractions, extension, image.geometry);
  if (options.field) add("field", result.field, extension, image.geometry);

  result.labels = result.memberships = result.fractions = result.field = {};
  return done;
}

// Where a map's pixels vary in size, the labels pass through here on their way out.
struct MeasuringSink : TileSink {
  MeasuringSink(TileSink& outputs, const OpenedFile& file, int k)
      : next(outputs), type(label_type(k)) {
    const auto& ground = file.header.image.geometry.ground;
    if (ground && file.source->layout().shape.depth == 1) areas.emplace(*ground, k);
  }

  void* memory(const Box& box, Scratch& scratch) override { return next.memory(box, scratch); }
  void store(const Box& box, const void* labels) override {
    if (areas) areas->add({box, type, 1, labels});
    next.store(box, labels);
  }

  TileSink& next;
  PixelType type;
  std::optional<GroundAreas> areas;
};

SegmentedFile segment_streamed(Task& task, const SegmentPlan& plan, const InputParts& parts) {
  const Progress progress(task.execution,
                          (plan.model ? 1 : 2) + plan.options.memberships + plan.options.fractions);
  const Execution& execution = progress.execution();
  SegmentedFile done{.labels = claim_outputs(task, plan, parts.shape, parts.label_extension)};
  const OpenedFile file =
      task.loader.stream(task.input, parts, execution, plan.model ? "" : done.labels);
  const MemoryBudget budget = memory_budget();

  const LocalImage image(file.source, file.header.image.geometry.spacing);
  const Execution fitting = budget.limit(execution, thread_memory(plan));
  const Fit fit = plan.strokes.empty()
                      ? plan_labeling(image, study_of({&image, 1}),
                                      plan.model ? &*plan.model : nullptr, plan.options, fitting)
                      : fit_own_strokes(task, plan, file, fitting);
  const Model& model = fit.model;
  const double for_labels = labeling_memory(model.smooth || has_features(model));
  const Execution labeling = budget.limit(execution, for_labels);
  task.add_notices(file.header.notices);
  task.add_notices(model.notices);

  StreamedOutputs outputs(file, done.labels, label_type(model.k()));
  const std::string extension = whole_extension(done.labels);
  const auto extra = [&](std::string_view role, const std::string& ending) {
    return done.extras.emplace_back(task.claim(role, ending));
  };
  if (plan.overlay)
    outputs.add_picture(extra("overlay", ".png"), StreamedOutputs::Picture::overlay);
  if (plan.quantized) {
    outputs.add_from_labels(
        extra("quantized", extension),
        [&, centers = final_centers(image, fit, labeling)](const Image& labels) {
          return quantized_image(labels, centers, file.header.image.type());
        });
  }
  for (int label = 1; plan.masks && label <= model.k(); ++label) {
    if (!model.uses_label(label)) continue;
    outputs.add_from_labels(extra(mask_role(label), extension),
                            [label](const Image& labels) { return class_mask(labels, label); });
  }
  MeasuringSink sink(outputs, file, model.k());
  done.result = describe_classes(model, label_image(image, fit, sink, labeling));
  if (plan.model) task.add_notices(misfit_notices(done.result));
  // For each class: its share of a tile, and of a block as it is put together and compressed.
  constexpr double memory_per_class = 5e6;
  const Execution sharing = budget.limit(execution, for_labels + memory_per_class * model.k());
  if (plan.options.memberships && model.k() > 0) {
    outputs.add_rendered(extra("memberships", extension), *memberships_of(image, fit, labeling),
                         sharing);
  }
  if (plan.options.fractions && model.k() > 0)
    outputs.add_rendered(extra("fractions", extension), *fractions_of(image, fit, labeling),
                         sharing);
  if (plan.options.field) {
    outputs.add_rendered(extra("field", extension), *field_of(image, fit), labeling);
    done.result.black_levels = black_levels_of(fit.correction);
  }
  outputs.stage_in(task.outputs, budget.limit(execution, tile_memory).threads);
  done.sizes = sink.areas ? sink.areas->sizes(parts.shape.frames)
                          : class_sizes(done.result, parts.shape, file.header.image.geometry);
  return done;
}

SegmentedFile segment_as_memory_allows(Task& task, const SegmentPlan& plan) {
  const std::optional<InputParts> parts = task.loader.open_parts(task.input);
  if (!parts) return segment_in_memory(task, plan, task.execution);
  const MemoryBudget budget = memory_budget();
  const double added = output_size(plan, parts->pixel_size);
  const double size = parts->size_with(added);
  if (!is_streamed_extension(task.job.names().labels(task.index, parts->label_extension))) {
    require_memory(size, parts->shape, "labels in a .tif are made without loading the image");
    return segment_in_memory(task, plan, task.execution);
  }
  if (size > budget.whole_images) return segment_streamed(task, plan, *parts);
  return segment_in_memory(task, plan, budget.limit(task.execution, thread_memory(plan)));
}

}  // namespace

BatchShare share_threads(const Job& job, const SegmentPlan& plan, int threads) {
  return job.share_threads(threads, thread_memory(plan), [&](const InputParts& parts) {
    return parts.size_with(output_size(plan, parts.pixel_size));
  });
}

SegmentedFile segment_file(Task& task, const SegmentPlan& plan) {
  SegmentedFile done = segment_as_memory_allows(task, plan);
  // The masks of a run with other classes would overlap the new ones.
  const Model& model = done.result.model;
  for (int label = 1; plan.masks && label <= max_classes; ++label) {
    if (label <= model.k() && model.uses_label(label)) continue;
    const std::filesystem::path earlier =
        task.job.names().beside(task.index, mask_role(label), whole_extension(done.labels));
    if (stamp_of(earlier)) task.outputs.remove(earlier);
  }
  return done;
}

}  // namespace isopleth
