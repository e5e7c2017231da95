#include "workflow/outlined_files.hpp"

#include "image/driver.hpp"
#include "io/formats.hpp"
#include "report/outlines.hpp"

namespace isopleth {

OptionFields output_fields(OutlinedJob& job) {
  return {{"output", "OUT",
           "A label file for one input, or a folder; by default NAME.labels.EXT here", &job.output},
          {"no_picture", "", "Do not write NAME.outlines.png", &job.no_picture}};
}

FileOutliner::FileOutliner(const OutlinedJob& job, const std::vector<Input>& inputs)
    : with_picture_(!job.no_picture),
      inputs_(inputs),
      plan_(inputs, job.output),
      protected_(inputs, {job.reading.mask}),
      loader_(job.reading) {}

OutlinedFile FileOutliner::run(std::size_t input, const FindLabels& find_labels,
                               const Execution& execution) const {
  const ImageFile file = loader_.load(inputs_[input], execution.threads);
  const Image labels = find_labels(file.image, part_of(execution, 0.2, 0.7));
  OutlinedFile done{.labels = plan_.labels(input, file.label_extension),

                    .notices = file.notices};
  std::vector<StagedFile> outputs;
  outputs.push_back(stage(protected_.prepare(done.labels), labels.view(), file.image.geometry,
                          {.labels = true, .threads = execution.threads}));
  if (with_picture_) {
    done.picture = plan_.beside(input, "outlines", ".png");
    const Image picture = outline_picture(file.image, labels, {}, {execution.threads});
    outputs.push_back(stage(protected_.prepare(done.picture), picture.view(), {},
                            {.threads = execution.threads}));
  }
  commit_all(outputs);
  return done;
}

}  // namespace isopleth
