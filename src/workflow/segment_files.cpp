#include "workflow/segment_files.hpp"

#include <fmt/core.h>

#include "image/driver.hpp"
#include "io/formats.hpp"
#include "isopleth/error.hpp"
#include "isopleth/model_file.hpp"
#include "report/pictures.hpp"
#include "segment/methods.hpp"
#include "segment/options.hpp"
#include "workflow/file_names.hpp"
#include "workflow/staged_outputs.hpp"

namespace isopleth {
namespace {

std::optional<Model> checked_model(const SegmentJob& job) {
  if (job.model.empty()) {
    choose_method(job.options);
    return std::nullopt;
  }
  Model model = load_model(job.model);
  check_labeling_options(job.options, model);
  return model;
}

}  // namespace

FileSegmenter::FileSegmenter(SegmentJob job, const std::vector<Input>& inputs)
    : job_(std::move(job)),
      inputs_(inputs),
      model_(checked_model(job_)),
      plan_(inputs, job_.output),
      protected_(inputs, {job_.reading.mask, job_.model}),
      loader_(job_.reading) {}

SegmentedFile FileSegmenter::run(std::size_t input, const Execution& execution) const {
  SegmentedFile done = run_as_memory_allows(input, execution);
  // The new masks replace the earlier set whole: those of a run with more classes would overlap
  // them.
  for (int label = done.result.model.k() + 1; job_.masks; ++label) {
    const auto stale =
        plan_.beside(input, fmt::format("class-{}", label), whole_extension(done.labels));
    std::error_code stays;
    if (protected_.holds(stale) || !std::filesystem::remove(stale, stays)) break;
  }
  return done;
}

SegmentedFile FileSegmenter::run_in_memory(std::size_t input, const Execution& execution) const {
  ImageFile file = loader_.load(inputs_[input], execution.threads);
  const Image& image = file.image;
  SegmentedFile done{.labels = plan_.labels(input, file.label_extension),
                     .notices = std::move(file.notices)};
  check_writable(done.labels, image.shape(), PixelType::uint8);

  SegmentOptions options = job_.options;
  options.execution = execution;
  options.spacing = image.geometry.spacing;
  Segmentation& result = done.result;
  result = model_ ? predict(*model_, image.view(), options) : segment(image.view(), options);
  done.notices.insert(done.notices.end(), result.model.notices.begin(), result.model.notices.end());
  done.sizes = class_sizes(result, image.shape(), image.geometry);

  StagedOutputs outputs(protected_, execution.threads);
  outputs.add_labels(done.labels, result.labels, image.geometry, done.notices);
  const auto add = [&](std::string_view role, const Image& extra, const std::string& extension,
                       const Geometry& geometry) {
    done.extras.push_back(plan_.beside(input, role, extension_for(extra, extension)));
    outputs.add_image(done.extras.back(), extra, geometry);
  };
  const std::string extension = whole_extension(done.labels);
  if (job_.overlay)
    add("overlay", overlay_picture(image, result.labels, {execution.threads}), ".png", {});
  if (job_.quantized) {
    add("quantized", quantized_image(result.labels, result.centers, image.type()), extension,
        image.geometry);
  }
  for (int label = 1; job_.masks && label <= result.model.k(); ++label) {
    add(fmt::format("class-{}", label), class_mask(result.labels, label), extension,
        image.geometry);
  }
  if (options.memberships && result.model.k() > 0)
    add("memberships", result.memberships, extension, image.geometry);
  if (options.field) add("field", result.field, extension, image.geometry);
  outputs.commit();

  result.labels = result.memberships = result.field = {};
  return done;
}

}  // namespace isopleth
