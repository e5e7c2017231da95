#include "workflow/outlined_files.hpp"

#include "image/driver.hpp"
#include "report/pictures.hpp"
#include "workflow/staged_outputs.hpp"

namespace isopleth {

OptionFields output_fields(OutlinedJob& job) {
  return {output_field(job.output),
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
  const Image labels = find_labels(file.image, execution);
  OutlinedFile done{.labels = plan_.labels(input, extension_for(labels, file.label_extension)),
                    .notices = file.notices};
  StagedOutputs outputs(protected_, execution.threads);
  outputs.add_labels(done.labels, labels, file.image.geometry, done.notices);
  if (with_picture_) {
    done.picture = plan_.beside(input, "outlines", ".png");
    outputs.add_image(done.picture, outline_picture(file.image, labels, {}, {execution.threads}));
  }
  outputs.commit();
  return done;
}

}  // namespace isopleth
