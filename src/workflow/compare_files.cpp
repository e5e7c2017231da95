#include "workflow/compare_files.hpp"

#include "image/driver.hpp"
#include "io/atomic_file.hpp"
#include "isopleth/error.hpp"
#include "measure/compare_options.hpp"
#include "workflow/batch.hpp"
#include "workflow/label_files.hpp"

namespace isopleth {

FileComparer::FileComparer(CompareJob job, const std::vector<Input>& inputs)
    : job_(std::move(job)),
      inputs_(inputs),
      truths_(pair_by_name(inputs, job_.truths, Partner::truth)),
      loader_(job_.reading),
      report_(inputs.size(), job_.options) {
  namespace fs = std::filesystem;
  check_options(job_.options, !job_.truths.empty());
  if (job_.report.ends_with('/') || (!job_.report.empty() && fs::is_directory(job_.report)))
    job_.report = fs::path(job_.report) / "report.html";
  const ProtectedFiles read(with_partners(inputs, {&truths_}), {job_.reading.mask});
  read.prepare(job_.report, TextOutput::report);
  read.prepare(job_.csv, TextOutput::table);
  const auto resolved = [](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path));
  };
  if (!job_.csv.empty() && !job_.report.empty() && resolved(job_.csv) == resolved(job_.report))
    throw OptionError("the report and the CSV need different names");
}

ComparedFile FileComparer::run(std::size_t input, const Execution& execution) {
  const std::string name = inputs_[input].path().string();
  try {
    ImageFile file = loader_.load(inputs_[input], execution.threads);
    const LabelFiles truths(truths_.partners[input], loader_, &file.image, execution.threads);
    truths.check_grids(file.image);
    CompareOptions options = job_.options;
    options.segment.spacing = file.image.geometry.spacing;
    options.execution = execution;
    ComparedFile done{compare(file.image.view(), truths.views, options), std::move(file.notices)};
    done.notices.insert(done.notices.end(), truths.notices.begin(), truths.notices.end());
    report_.add_scores(input, name, done.trials);
    if (!job_.report.empty()) {
      report_.add_pictures(input, file.image.view(), file.image.geometry, truths.views, done.trials,
                           {execution.threads});
    }
    for (Trial& trial : done.trials) trial.segmentation.labels = {};
    return done;
  } catch (const std::exception& failure) {
    report_.add_failure(input, name, describe_failure(name, failure).substr(name.size() + 2));
    throw;
  }
}

std::vector<std::string> FileComparer::finish() const {
  if (report_.summary().empty()) return {};
  std::vector<StagedFile> outputs;
  if (!job_.report.empty()) outputs.push_back(stage_file(job_.report, report_.html()));
  if (!job_.csv.empty()) outputs.push_back(stage_file(job_.csv, report_.csv()));
  commit_all(outputs);
  std::vector<std::string> names{job_.report, job_.csv};
  std::erase(names, "");
  return names;
}

}  // namespace isopleth
