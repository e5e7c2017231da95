#include <fmt/core.h>

#include <cmath>

#include "cli/command.hpp"
#include "cli/summaries.hpp"
#include "image/copy.hpp"
#include "image/tile_values.hpp"
#include "io/grid.hpp"
#include "isopleth/error.hpp"
#include "measure/options.hpp"
#include "measure/scores.hpp"
#include "report/text.hpp"

namespace isopleth::cli {
namespace {

std::string class_table(const Evaluation& result) {
  constexpr std::size_t most_rows = 30;
  if (result.classes.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"class", "label", "pixels"}};
  for (const ClassScoreRow& row : class_score_rows) rows[0].emplace_back(row.name);
  for (const ClassScores& scores : result.classes) {
    if (rows.size() > most_rows) break;
    rows.push_back({json_label(scores.value).dump(),
                    scores.label_pixels > 0 ? json_label(scores.label).dump() : "-",
                    std::to_string(scores.truth_pixels)});
    for (const ClassScoreRow& row : class_score_rows)
      rows.back().push_back(score_text(row.of(scores)));
  }
  const std::size_t rest = result.classes.size() + 1 - rows.size();
  return '\n' + format_table(rows) +
         (rest == 0 ? "" : fmt::format("  and {} more classes, which --json lists\n", rest));
}

std::string evaluation_text(const std::string& subject, const Evaluation& result) {
  std::string text = fmt::format("{}: {} pixels", printable(subject), result.pixels);
  if (result.excluded > 0) text += fmt::format(", and {} left out", result.excluded);
  if (!result.unit.empty() && result.unit != "pixel")
    text += "; the unit of length is " + printable(result.unit);
  text += '\n';
  for (const ScoreRow& row : score_rows(result.has_image, result.has_truth))
    text += fmt::format("  {:<23}{:>9}  {}\n", row.name, score_text(result.*row.member), row.help);
  return text + class_table(result);
}

// One of many inputs gets one line.
std::string evaluation_line(const Input& input, const Evaluation& result) {
  std::string text = printable(input.path().string()) + ':';
  for (const ScoreRow& row : score_rows(result.has_image, result.has_truth)) {
    const auto shown = {"q", "psnr", "entropy", "accuracy", "mean_iou", "object_f1", "ari"};
    if (std::ranges::count(shown, row.name) == 0) continue;
    text += fmt::format("  {} {}", row.name, score_text(result.*row.member));
  }
  return text + '\n';
}

Image with_gaps_as_zero(const Image& labels) {
  const std::span<const std::uint8_t> mask = labels.mask();
  if (mask.empty()) return labels;
  ImageView all = labels.view();
  all.mask = {};
  Image filled = copy_image(all);
  clear_left_out(mask.data(), mask.size(), filled.bytes().data(),
                 filled.bytes().size() / mask.size());
  return filled;
}

class EvaluateCommand : public BatchCommand {
 public:
  std::string_view summary() const override {
    return "Score any tool's labels against the image and against ground truth";
  }

  std::string details() const override {
    return R"(INPUT is a label map, or a folder of them. Folders are paired by name: x.labels.png with
x.tif, x_seg.png, or x_gt1.png and x_gt2.png. After a folder's scores come the pooled ones.

Examples:
  isopleth evaluate scan.labels.png --image scan.png
  isopleth evaluate scan.labels.png --truth truth.png --ignore 255
  isopleth evaluate labels/ --image slides/ --truth truths/ --csv scores.csv)";
  }

  std::vector<OptionGroup> options() override {
    return {
        {"Scoring",
         {{"image", "PATH", "The image that was segmented, or a folder of them", &image_arguments_},
          {"truth", "PATH", "One ground truth or several, or folders of them", &truth_arguments_}}},
        {"Scoring", evaluate_fields(options_)},
        {"Output", {{"csv", "FILE", "Write a row of scores for each input", &csv_}}}};
  }

  Reads reads() const override { return Reads::labels; }
  std::vector<std::string> truths() const override { return truth_arguments_; }

  void start(Job& job, const Arguments& arguments) override {
    check_options(options_, !truth_arguments_.empty());
    if (job.reading().nodata && image_arguments_.empty())
      throw OptionError("--nodata is for the image; for label maps use --ignore or --ignore-label");
    images_ = job.pair(image_arguments_, Partner::image);
    truths_ = job.pair(truth_arguments_, Partner::truth);
    unpair_images_taken_as_truths(images_, truths_);
    job.add_shared(csv_, table_kind("input,pixels,k,"), [this, &job] { return table(job); });
    single_ = job.inputs().size() == 1 && job.inputs()[0].path() == arguments.inputs[0];
    json_ = arguments.json;
    results_.resize(job.inputs().size());
  }

 private:
  Evaluation score(const Task& task) const {
    const int threads = task.execution.threads;
    const Input& image_file = images_.partners[task.index];
    if (!image_file.problem.empty()) throw Error(image_file.problem);
    ImageFile image{.notices = task.loader.mask_notices()};
    std::optional<ImageView> view;
    if (!image_file.files.empty()) {
      image = task.loader.load(image_file, threads);
      view = image.image.view();
    }
    const LabelFiles labels(task.input, task.loader, view ? &image.image : nullptr, threads);
    const Image& found = labels.images[0];
    require_memory(found, scoring_size + (view ? size_of(view->type) * view->channels : 0));
    const LabelFiles truths(truths_.partners[task.index], task.loader, view ? &image.image : &found,
                            threads);
    truths.check_grids(found);
    if (view) {
      check_same_grid(found.shape(), found.geometry, view->shape, image.image.geometry,
                      "the image " + image_file.path().string());
      truths.check_grids(image.image);
    }
    EvaluateOptions options = options_;
    options.execution = task.execution;
    take_spacing(found.geometry, options);
    take_spacing(image.image.geometry, options);
    for (const Image& truth : truths.images) take_spacing(truth.geometry, options);
    // What a file leaves transparent is label 0, and not spared. The truths have the job's mask.
    const Image scored = truths.images.empty() ? found : with_gaps_as_zero(found);
    Evaluation result = evaluate(scored.view(), view, truths.views, options);
    if (std::abs(found.nodata.value_or(0)) > 0) {
      result.notices.push_back(fmt::format(
          "its nodata value {} is a label like any other, unless it is ignored", *found.nodata));
    }
    for (const auto& notices : {labels.notices, truths.notices, image_file.notices, image.notices})
      result.notices.insert(result.notices.end(), notices.begin(), notices.end());
    return result;
  }

  Reply run_one(Task& task) override {
    const Evaluation& result = results_[task.index].emplace(score(task));
    Reply reply{Json::object(), "", result.notices};
    for (const auto& image : images_.partners[task.index].files)
      reply.record["image"] = image.string();
    if (result.has_truth) reply.record["truth"] = path_list(truths_.partners[task.index].files);
    if (json_) reply.record.update(record_of(result));
    if (!single_) std::erase(reply.notices, matching_caveat(options_));
    reply.text = single_ ? evaluation_text(task.input.path().string(), result)
                         : evaluation_line(task.input, result);
    return reply;
  }

  Json record_of(const Evaluation& result) const {
    Json record = Json::object();
    if (result.has_truth) record["match"] = options_.match;
    if (result.has_truth && !matching_caveat(options_).empty()) record["upper_bound"] = true;
    record.update(evaluation_record(result));
    return record;
  }

  std::string table(const Job& job) const {
    const std::vector<ScoreRow> rows =
        score_rows(!image_arguments_.empty(), !truth_arguments_.empty());
    CsvWriter csv;
    csv.text("input").text("pixels").text("k");
    for (const ScoreRow& row : rows) csv.text(row.name);
    csv.end_row();
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const std::optional<Evaluation>& result = results_[i];
      if (!result) continue;
      csv.text(job.inputs()[i].path().string()).number(result->pixels).number(result->k);
      for (const ScoreRow& row : rows) csv.number((*result).*row.member);
      csv.end_row();
    }
    return csv.str();
  }

  void finish(const Job& /*job*/, const Arguments& arguments,
              const std::vector<std::filesystem::path>& /*written*/) override {
    if (single_) return;
    std::vector<std::filesystem::path> unpaired;
    for (const Pairing* pairing : {&images_, &truths_}) {
      print_unpaired(arguments, *pairing);
      unpaired.insert(unpaired.end(), pairing->unpaired.begin(), pairing->unpaired.end());
    }
    std::vector<Evaluation> scored;
    for (std::optional<Evaluation>& result : results_) {
      if (result) scored.push_back(std::move(*result));
    }
    if (scored.empty()) return;
    const Evaluation pooled = pool(scored);
    Reply reply{{{"input", "pooled"}, {"pooled", true}, {"images", scored.size()}}};
    reply.record.update(record_of(pooled));
    reply.record["unpaired"] = path_list(unpaired);
    reply.text =
        '\n' + evaluation_text("pooled over " + count_text(std::ssize(scored), "input"), pooled);
    if (reply.record.contains("upper_bound")) reply.notices = {matching_caveat(options_)};
    print_reply(arguments, "pooled", reply);
  }

  // A tool must not score better by writing nothing for the images that it finds hard.
  std::string gap(const Job& job) const override {
    if (truths_.orphans.empty() || std::ranges::all_of(job.inputs(), &Input::named)) return {};
    return fmt::format(
        "there are no labels for {}, so the pooled scores are incomplete; add empty label maps "
        "where nothing was found, or name the label files to score only those",
        first_few(truths_.orphans));
  }

  EvaluateOptions options_;
  std::vector<std::string> image_arguments_;
  std::vector<std::string> truth_arguments_;
  std::string csv_;
  Pairing images_;
  Pairing truths_;
  /// One file was named, so its scores are shown in full.
  bool single_ = false;
  bool json_ = false;
  std::vector<std::optional<Evaluation>> results_;
};

}  // namespace

std::unique_ptr<Command> evaluate_command() {
  return std::make_unique<EvaluateCommand>();
}

}  // namespace isopleth::cli
