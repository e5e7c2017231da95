#include "workflow/malaria_files.hpp"

#include <strings.h>

#include "api/malaria_options.hpp"
#include "image/driver.hpp"
#include "io/formats.hpp"

namespace isopleth {
namespace {

bool names_a_page(const std::filesystem::path& path) {
  return strcasecmp(path.extension().c_str(), ".html") == 0;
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
  check_malaria_options(job_.options);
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
  options.execution = part_of(execution, 0.2, 0.7);
  SmearRecord& record = records_[input];
  record.smear = malaria(image.view(), options);
  record.pictures = suspicious_cells(image, record.smear, {execution.threads});

  const bool narrow = record.smear.labels.type() == PixelType::uint16;
  const std::filesystem::path labels = plan_.labels(input, narrow ? file.label_extension : ".tif");
  // Cropped cells come by the thousand, and the report shows them.
  if (!options.cropped || labels == job_.output) {
    record.labels = labels;
    record.outlines = plan_.beside(input, "outlines", ".png");
    std::vector<StagedFile> outputs;
    outputs.push_back(stage(protected_.prepare(labels), record.smear.labels.view(), image.geometry,
                            {.labels = true, .threads = execution.threads}));
    outputs.push_back(stage(protected_.prepare(record.outlines),
                            smear_outlines(image, record.smear, {execution.threads}).view(), {},
                            {.threads = execution.threads}));
    commit_all(outputs);
  }
  record.smear.labels = {};
}

std::vector<std::filesystem::path> SmearBatch::finish() const {
  if (total().cells == 0) return {};
  std::vector<std::filesystem::path> paths{report_};
  std::vector<StagedFile> outputs;
  outputs.push_back(stage_file(protected_.prepare(report_), smear_report(records_)));
  if (!job_.csv.empty()) {
    paths.emplace_back(job_.csv);
    outputs.push_back(stage_file(protected_.prepare(paths.back()), cells_csv(records_)));
  }
  commit_all(outputs);
  return paths;
}

}  // namespace isopleth
