// The part of FileSegmenter for inputs that are too large to load.

#include <fmt/core.h>

#include "image/driver.hpp"
#include "image/pixel_type.hpp"
#include "io/formats.hpp"
#include "report/pictures.hpp"
#include "segment/fit.hpp"
#include "segment/label.hpp"
#include "segment/memberships.hpp"
#include "workflow/file_names.hpp"
#include "workflow/memory_limit.hpp"
#include "workflow/segment_files.hpp"
#include "workflow/streamed_outputs.hpp"

namespace isopleth {
namespace {

// Of each pixel, when the outputs are made in memory.
double output_size(const SegmentJob& job, const std::optional<Model>& model, double pixel_size) {
  constexpr int k_if_unknown = 8;
  constexpr double overlay_size = 8;
  const int k = model ? model->k() : job.options.k.value_or(k_if_unknown);
  // Pictures are made one after another.
  const double picture = std::max(
      {job.overlay ? overlay_size : 0, job.quantized ? pixel_size : 0, job.masks ? 1.0 : 0});
  // Masked memberships have a mask of their own.
  return size_of(label_type(k)) + picture + (job.options.memberships ? k * sizeof(float) + 1 : 0);
}

bool restores_tissue(const SegmentJob& job, const std::optional<Model>& model) {
  return job.options.smooth || job.options.bias_field ||
         (model && (model->smooth || model->bias_field));
}

}  // namespace

BatchShare FileSegmenter::share(int threads) const {
  if (restores_tissue(job_, model_)) return {threads};
  return share_threads(inputs_, loader_, threads,
                       model_ ? tile_memory : fitting_memory(job_.options),
                       [&](const InputParts& parts) {
                         return parts.size_with(output_size(job_, model_, parts.pixel_size));
                       });
}

SegmentedFile FileSegmenter::run_as_memory_allows(std::size_t input,
                                                  const Execution& execution) const {
  const std::optional<InputParts> parts = loader_.open_parts(inputs_[input]);
  if (!parts) return run_in_memory(input, execution);
  const MemoryBudget budget = memory_budget();
  const double added = output_size(job_, model_, parts->pixel_size);
  if (restores_tissue(job_, model_)) {
    require_tissue_memory(*parts, added);
    return run_in_memory(input, execution);
  }
  const double size = parts->size_with(added);
  const std::filesystem::path labels = plan_.labels(input, parts->label_extension);
  if (!is_tiff_extension(labels)) {
    require_memory(size, parts->shape, "labels in a .tif are made without loading the image");
    return run_in_memory(input, execution);
  }
  if (size > budget.whole_images) return run_streamed(input, *parts, execution);
  return run_in_memory(
      input, budget.limit(execution, model_ ? tile_memory : fitting_memory(job_.options)));
}

SegmentedFile FileSegmenter::run_streamed(std::size_t input, const InputParts& parts,
                                          const Execution& caller) const {
  const Progress progress(caller, (model_ ? 1 : 2) + job_.options.memberships);
  const Execution& execution = progress.execution();
  SegmentedFile done{.labels = plan_.labels(input, parts.label_extension)};
  check_writable(protected_.prepare(done.labels), parts.shape, PixelType::uint8);
  const OpenedFile file = loader_.stream(inputs_[input], parts, execution);
  const MemoryBudget budget = memory_budget();
  const bool memberships = job_.options.memberships;

  Fit found = model_ ? Fit{*model_, {}}
                     : fit_study(study_of({file.source}), job_.options,
                                 budget.limit(execution, fitting_memory(job_.options)));
  if (model_) found.model.notices.clear();
  const Model& model = done.result.model = std::move(found.model);
  done.notices = file.header.notices;
  done.notices.insert(done.notices.end(), model.notices.begin(), model.notices.end());

  StreamedOutputs outputs(file, done.labels, label_type(model.k()));
  const std::string extension = whole_extension(done.labels);
  const auto extra = [&](std::string_view role, const std::string& ending) {
    return protected_.prepare(done.extras.emplace_back(plan_.beside(input, role, ending)));
  };
  if (job_.overlay) outputs.add_overlay(extra("overlay", ".png"));
  if (job_.quantized) {
    outputs.add_from_labels(extra("quantized", extension),
                            [&, centers = model.centers()](const Image& labels) {
                              return quantized_image(labels, centers, file.header.image.type());
                            });
  }
  for (int label = 1; job_.masks && label <= model.k(); ++label) {
    outputs.add_from_labels(extra(fmt::format("class-{}", label), extension),
                            [label](const Image& labels) { return class_mask(labels, label); });
  }
  const Tally tally = label_image(file.source, model, outputs, budget.limit(execution, tile_memory),
                                  model_ ? nullptr : &found.points);
  if (memberships && model.k() > 0) {
    // For each class: its share of a tile, and of a block as it is put together and compressed.
    constexpr double memory_per_class = 5e6;
    outputs.add_rendered(extra("memberships", extension), *memberships_of(file.source, model),
                         budget.limit(execution, tile_memory + memory_per_class * model.k()));
  }
  outputs.commit(budget.limit(execution, tile_memory).threads);
  done.result.centers = model.centers();
  done.result.excluded = tally.counts[0];
  done.result.counts.assign(tally.counts.begin() + 1, tally.counts.end());
  done.result.sse = tally.errors.value();
  done.sizes = class_sizes(done.result, parts.shape, file.header.image.geometry);
  return done;
}

}  // namespace isopleth
