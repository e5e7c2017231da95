#include <fmt/core.h>

#include <numeric>

#include "cli/command.hpp"
#include "cli/summaries.hpp"
#include "isopleth/error.hpp"
#include "isopleth/model_file.hpp"
#include "segment/methods.hpp"
#include "segment/options.hpp"
#include "segment/preparation.hpp"
#include "workflow/fit_files.hpp"
#include "workflow/segment_files.hpp"

namespace isopleth::cli {
namespace {

// Four digits, or all that stand before the point.
std::string size_text(double size) {
  return size >= 1000 ? fmt::format("{:.0f}", size) : fmt::format("{:.4g}", size);
}

// The model with the centers that the labels have, which a spatial step moves.
Model as_labeled(const Segmentation& result) {
  Model model = result.model;
  if (model.smooth || model.bias_field) {
    model.classes = {result.centers, model.thresholds()};
    model.preparation = {.input_channels = prepared_channels(model.preparation)};
  }
  return model;
}

std::string segmentation_text(const Input& input, const SegmentedFile& file) {
  const Segmentation& result = file.result;
  std::string text = printable(fmt::format("{} -> {}: {}", input.path().string(),
                                           file.labels.string(), model_headline(result.model))) +
                     '\n';
  const auto pixels = static_cast<double>(
      std::accumulate(result.counts.begin(), result.counts.end(), std::int64_t{0}));
  std::vector<std::vector<std::string>> rows = class_rows(as_labeled(result));
  rows[0].insert(rows[0].end(), {"pixels", "share"});
  const bool sized = file.sizes && !file.sizes->unit.empty();
  if (sized) rows[0].push_back(printable(file.sizes->unit));
  for (std::size_t i = 0; i < result.counts.size(); ++i) {
    rows[i + 1].push_back(std::to_string(result.counts[i]));
    rows[i + 1].push_back(fmt::format(
        "{:.1f}%", 100 * static_cast<double>(result.counts[i]) / std::max(1.0, pixels)));
    if (sized) rows[i + 1].push_back(size_text(file.sizes->values[i]));
  }
  drop_unused_labels(rows, result.model);
  if (rows.size() > 1) text += format_table(rows);
  if (result.excluded > 0)
    text += fmt::format("  left out, with label 0: {} pixels\n", result.excluded);
  if (!result.model.basis.empty()) text += fmt::format("  {}\n", printable(result.model.basis));
  if (result.model.runner_up)
    text += fmt::format("  A close second is k = {}.\n", *result.model.runner_up);
  for (const std::filesystem::path& extra : file.extras)
    text += fmt::format("  wrote {}\n", printable(extra.string()));
  return text;
}

Json segmentation_record(const SegmentedFile& file) {
  Json record{{"output", file.labels.string()}};
  record.update(model_record(file.result.model));
  record["centers"] = file.result.centers;
  if (!file.result.black_levels.empty()) record["black_levels"] = file.result.black_levels;
  record["counts"] = file.result.counts;
  if (file.sizes && !file.sizes->unit.empty()) {
    record["sizes"] = file.sizes->values;
    record["size_unit"] = file.sizes->unit;
  }
  record["sse"] = json_number(file.result.sse);
  record["excluded"] = file.result.excluded;
  for (const std::filesystem::path& extra : file.extras)
    record["extra_outputs"].push_back(extra.string());
  return record;
}

class SegmentCommand : public BatchCommand {
 public:
  std::string_view summary() const override {
    return "Find the classes of each image and label its pixels";
  }

  std::string details() const override {
    return methods_help() + R"(
Examples:
  isopleth segment scan.png --overlay
  isopleth segment photo.jpg -k 8 --quantized
  isopleth segment volume.nii.gz -k 4 --smooth --bias-field
  isopleth segment slides/ -o labels/ --model study.json)";
  }

  std::vector<OptionGroup> options() override {
    return {
        {"Clustering", model_fields(plan_.options)},
        {"Clustering",
         {strokes_field(strokes_),
          {"model", "FILE", "Apply a model from 'isopleth fit' instead of fitting", &model_}}},
        {"Output",
         {output_field(output_),
          {"overlay", "", "Also write the classes in color over the image", &plan_.overlay},
          {"quantized", "", "Also write the image with each pixel as its center", &plan_.quantized},
          {"masks", "", "Also write a 0/255 mask for each class", &plan_.masks},
          class_csv_field(csv_)}},
        {"Output", labeling_fields(plan_.options)}};
  }

  void start(Job& job, const Arguments& /*arguments*/) override {
    if (!strokes_.empty()) {
      if (!model_.empty()) throw OptionError("give strokes or a model, not both");
      check_stroke_options(plan_.options);
      plan_.strokes = job.pair({strokes_}, Partner::strokes).partners;
    } else if (model_.empty()) {
      choose_method(plan_.options);
    } else {
      check_labeling_options(plan_.options, plan_.model.emplace(load_model(model_)));
    }
    const bool own_units =
        plan_.model ? plan_.model->normalize_images || plan_.model->preparation.unit_length
                    : plan_.options.normalize == "images" || plan_.options.normalize == "spectra";
    if (plan_.quantized && own_units)
      throw OptionError("quantized needs centers in the image's units, and these are normalized");
    job.protect(model_);
    job.name_outputs(output_);
    if (!csv_.empty()) classes_.resize(job.inputs().size());
    job.add_shared(csv_, class_table_kind, [this] { return class_csv(classes_); });
  }

 private:
  BatchShare share(const Job& job, int threads) const override {
    return share_threads(job, plan_, threads);
  }

  Reply run_one(Task& task) override {
    const SegmentedFile file = segment_file(task, plan_);
    if (!csv_.empty()) {
      classes_[task.index] = {task.input.path().string(), file.result.centers, file.result.counts,
                              file.sizes};
    }
    return {segmentation_record(file), segmentation_text(task.input, file)};
  }

  void failed(std::size_t index, const std::string& /*name*/,
              const std::string& /*cause*/) override {
    if (!csv_.empty()) classes_[index] = {};
  }

  SegmentPlan plan_;
  std::string strokes_;
  std::string model_;
  std::string output_;
  std::string csv_;
  std::vector<ClassRows> classes_;
};

}  // namespace

std::unique_ptr<Command> segment_command() {
  return std::make_unique<SegmentCommand>();
}

}  // namespace isopleth::cli
