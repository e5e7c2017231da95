#include "workflow/evaluate_files.hpp"

#include <algorithm>
#include <ranges>

#include "image/driver.hpp"
#include "io/atomic_file.hpp"
#include "io/grid.hpp"
#include "isopleth/error.hpp"
#include "measure/evaluate_options.hpp"
#include "measure/score_table.hpp"
#include "report/text.hpp"
#include "workflow/label_files.hpp"
#include "workflow/outputs.hpp"

namespace isopleth {

FileEvaluator::FileEvaluator(EvaluateJob job, const std::vector<Input>& inputs)
    : job_(std::move(job)),
      inputs_(inputs),
      images_(pair_by_name(inputs, job_.images, Partner::image)),
      truths_(pair_by_name(inputs, job_.truths, Partner::truth)),
      loader_(job_.reading),
      results_(inputs.size()),
      done_(inputs.size()) {
  check_options(job_.options, !job_.truths.empty());
  // In a folder of images and their truths, an image does not stand in for a missing truth.
  const auto is_image = [&](std::size_t i) {
    const Input& truth = truths_.partners[i];
    const Input& image = images_.partners[i];
    std::error_code missing;
    return !truth.files.empty() && !image.files.empty() &&
           std::filesystem::equivalent(truth.path(), image.path(), missing);
  };
  if (!std::ranges::all_of(std::views::iota(std::size_t{0}, inputs.size()), is_image)) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (is_image(i)) truths_.partners[i].problem = unpaired_problem(Partner::truth);
    }
  }
  if (job_.reading.nodata && job_.images.empty())
    throw OptionError("--nodata is for the image; for label maps use --ignore or --ignore-label");
  ProtectedFiles(with_partners(inputs_, {&images_, &truths_}), {job_.reading.mask})
      .prepare(job_.csv, TextOutput::table);
}

const Evaluation& FileEvaluator::run(std::size_t input, const Execution& execution) {
  const Input& image_file = images_.partners[input];
  if (!image_file.problem.empty()) throw Error(image_file.problem);
  ImageFile image;
  std::optional<ImageView> view;
  if (!image_file.files.empty()) {
    image = loader_.load(image_file, execution.threads);
    view = image.image.view();
  } else {
    image.notices = loader_.mask_notices();
  }
  // The input's own notices are about its folder, and are printed before the batch.
  const LabelFiles labels({inputs_[input].files, inputs_[input].problem}, loader_,
                          view ? &image.image : nullptr, execution.threads);
  const Image& found = labels.images[0];
  const LabelFiles truths(truths_.partners[input], loader_, view ? &image.image : &found,
                          execution.threads);
  truths.check_grids(found);
  if (view) {
    check_same_grid(found.shape(), found.geometry, view->shape, image.image.geometry,
                    "the image " + image_file.path().string());
    truths.check_grids(image.image);
  }
  EvaluateOptions options = job_.options;
  options.execution = execution;
  Evaluation& result = results_[input] = evaluate(labels.views[0], view, truths.views, options);
  for (const auto& notices : {labels.notices, truths.notices, image_file.notices, image.notices})
    result.notices.insert(result.notices.end(), notices.begin(), notices.end());
  done_[input] = 1;
  return result;
}

Evaluation FileEvaluator::pooled() const {
  return pool(results_);
}

std::size_t FileEvaluator::scored() const {
  return std::ranges::count(done_, 1);
}

void FileEvaluator::finish() const {
  if (job_.csv.empty() || scored() == 0) return;
  const std::vector<ScoreRow> rows = score_rows(!job_.images.empty(), !job_.truths.empty());
  CsvWriter csv;
  csv.text("input").text("pixels").text("k");
  for (const ScoreRow& row : rows) csv.text(row.name);
  csv.end_row();
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (done_[i] == 0) continue;
    csv.text(inputs_[i].path().string()).number(results_[i].pixels).number(results_[i].k);
    for (const ScoreRow& row : rows) csv.number(results_[i].*row.member);
    csv.end_row();
  }
  write_file(job_.csv, csv.str());
}

}  // namespace isopleth
