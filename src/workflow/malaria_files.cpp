#include "workflow/malaria_files.hpp"

#include "image/driver.hpp"
#include "io/text.hpp"
#include "malaria/options.hpp"
#include "workflow/staged_outputs.hpp"

namespace isopleth {
namespace {

bool names_a_page(const std::filesystem::path& path) {
  return lower_case(path.extension().string()) == ".html";
}

// What the plan of the images' outputs gets: they go beside a report that was named.
std::string output_for_images(const std::string& output) {
  return names_a_page(output) ? std::filesystem::path(output).remove_filename().string() : output;
}

}  // namespace

SmearBatch::SmearBatch(MalariaJob job, const std::vector<Input>& inputs)
    : job_(std::move(job)),
      inputs_(inputs),
      plan_(inputs, output_for_images(job_.output)),
      report_(plan_.beside(0, "malaria", ".html")),
      protected_(inputs, {job_.reading.mask}),
      loader_(job_.reading),
      records_(inputs.size()) {
  check_options(job_.options);
  if (inputs.size() > 1) report_.replace_filename("malaria.html");
  if (names_a_page(job_.output)) report_ = job_.output;
  protected_.prepare(job_.csv, TextOutput::table);
  if (names_a_page(job_.output)) protected_.prepare(report_, TextOutput::report);
  for (std::size_t i = 0; i < inputs.size(); ++i) records_[i].input = inputs[i].path().string();
}

const SmearRecord& SmearBatch::run(std::size_t input, const Execution& execution,
                                   std::vector<std::string>& notices) {
  try {
    examine(input, execution, notices);
  } catch (const std::exception& failure) {
    records_[input] = {records_[input].input, failure.what()};
    throw;
  }
  return records_[input];
}

void SmearBatch::examine(std::size_t input, const Execution& execution,
                         std::vector<std::string>& notices) {
  ImageFile file = loader_.load(inputs_[input], execution.threads);
  notices = std::move(file.notices);
  const Image& image = file.image;
  MalariaOptions options = job_.options;
  options.execution = execution;
  SmearRecord& record = records_[input];
  record.smear = malaria(image.view(), options);
  record.pictures = suspicious_cells(image, record.smear, {execution.threads});

  const std::filesystem::path labels =
      plan_.labels(input, extension_for(record.smear.labels, file.label_extension));
  // Cropped cells come by the thousand, and the report shows them.
  if (!options.cropped || labels == job_.output) {
    record.labels = labels;
    record.outlines = plan_.beside(input, "outlines", ".png");
    StagedOutputs outputs(protected_, execution.threads);
    outputs.add_labels(labels, record.smear.labels, image.geometry, notices);
    outputs.add_image(record.outlines, smear_outlines(image, record.smear, {execution.threads}));
    outputs.commit();
  }
  record.smear.labels = {};
}

std::vector<std::filesystem::path> SmearBatch::finish() const {
  if (total().cells == 0) return {};
  std::vector<std::filesystem::path> paths{report_};
  StagedOutputs outputs(protected_);
  outputs.add_text(report_, smear_report(records_));
  if (!job_.csv.empty()) outputs.add_text(paths.emplace_back(job_.csv), cells_csv(records_));
  outputs.commit();
  return paths;
}

}  // namespace isopleth
