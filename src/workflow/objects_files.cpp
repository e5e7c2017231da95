#include "workflow/objects_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "image/driver.hpp"
#include "io/formats.hpp"
#include "isopleth/error.hpp"
#include "isopleth/model_file.hpp"
#include "isopleth/sizes.hpp"
#include "objects/options.hpp"
#include "report/pictures.hpp"
#include "workflow/staged_outputs.hpp"

namespace isopleth {
namespace {

ObjectsJob checked_objects_job(ObjectsJob job) {
  if (!job.model.empty()) job.options.model = load_model(job.model);
  if (const std::vector<double>& sizes = job.spacing; !sizes.empty()) {
    if (sizes.size() > 3)
      throw OptionError(
          fmt::format("spacing has {} values; give one, or Y,X, or Z,Y,X", sizes.size()));
    job.options.spacing = {sizes[0], sizes[sizes.size() / 3], sizes.back()};
  }
  check_options(job.options);
  return job;
}

}  // namespace

FileObjectCounter::FileObjectCounter(ObjectsJob job, const std::vector<Input>& inputs)
    : job_(checked_objects_job(std::move(job))),
      inputs_(inputs),
      plan_(inputs, job_.output),
      protected_(inputs, {job_.reading.mask, job_.model}),
      loader_(job_.reading),
      tables_(inputs.size()) {
  protected_.prepare(job_.csv, TextOutput::table);
}

CountedFile FileObjectCounter::run(std::size_t input, const Execution& execution) {
  const ImageFile file = loader_.load(inputs_[input], execution.threads);
  Image image = file.image;
  check_writable(plan_.labels(input, file.label_extension), image.shape(), PixelType::uint8);
  if (job_.spacing.size() == 2 && image.shape().depth > 1)
    throw Error("it is a volume, but the spacing has two values; give Z,Y,X");

  ObjectsOptions options = job_.options;
  options.execution = execution;
  if (!options.spacing) options.spacing = image.geometry.spacing;
  CountedFile done{objects(image.view(), options)};
  Objects& result = done.result;
  result.notices.insert(result.notices.begin(), file.notices.begin(), file.notices.end());
  if (job_.spacing.empty()) {
    done.unit = options.spacing ? image.geometry.unit : "pixel";
    correct_for_slices(result, image.geometry);
  }

  done.labels = plan_.labels(input, extension_for(result.labels, file.label_extension));
  done.picture = plan_.beside(input, "outlines", ".png");
  done.table =
      job_.csv.empty() ? plan_.beside(input, "objects", ".csv") : std::filesystem::path(job_.csv);
  StagedOutputs outputs(protected_, execution.threads);
  outputs.add_labels(done.labels, result.labels, image.geometry, result.notices);
  image.geometry.spacing = options.spacing;
  outputs.add_image(done.picture, outline_picture(image, result.labels, {}, {execution.threads}));
  const NamedObjectTable table{inputs_[input].path().string(), done.unit, result.table};
  if (job_.csv.empty()) outputs.add_text(done.table, objects_csv({&table, 1}));
  outputs.commit();
  if (!job_.csv.empty()) tables_[input] = table;
  result.labels = {};
  return done;
}

void FileObjectCounter::finish() const {
  if (std::ranges::any_of(tables_,
                          [](const NamedObjectTable& each) { return !each.input.empty(); }))
    write_file(protected_.prepare(job_.csv), objects_csv(tables_));
}

}  // namespace isopleth
