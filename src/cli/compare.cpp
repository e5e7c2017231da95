#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/summaries.hpp"
#include "isopleth/report.hpp"
#include "measure/options.hpp"
#include "measure/scores.hpp"

namespace isopleth::cli {
namespace {

// A method that starts at random has its standard deviations in a row below its means.
std::string comparison_table(const std::vector<ComparisonRow>& rows, bool has_truth) {
  std::vector<ScoreRow> scores = score_rows(true, has_truth);
  std::erase_if(scores, [](const ScoreRow& score) { return !score.brief; });
  std::vector<std::vector<std::string>> table{{"method", "k", "ms"}};
  for (const ScoreRow& score : scores) table[0].emplace_back(score.title);
  const auto add = [&](const std::string& name, const std::string& k, double time,
                       const Scores& values) {
    table.push_back({name, k, fmt::format("{:.2f}", time * 1000)});
    for (const ScoreRow& score : scores) table.back().push_back(score_text(values.*score.member));
  };
  const auto images = std::ranges::max(rows, {}, &ComparisonRow::images).images;
  std::string refusals;
  for (const ComparisonRow& row : rows) {
    if (!row.error.empty()) {
      refusals += fmt::format("  {}: {}\n", row.method, printable(row.error));
      continue;
    }
    if (row.images < images) {
      refusals += fmt::format("  {}: its means are over only {} of the {} images\n", row.method,
                              row.images, images);
    }
    add(row.method, fmt::format("{:.4g}", row.k), row.time, row.scores);
    if (row.runs > 1)
      add(fmt::format("  sd of {}", row.runs), "", row.time_deviation, row.deviations);
  }
  return format_table(table, true) + refusals;
}

Reply comparison_reply(const Input& input, const Input& truths, std::span<const Trial> trials) {
  const bool has_truth = !truths.files.empty();
  Reply reply{Json::object()};
  if (has_truth) reply.record["truth"] = path_list(truths.files);
  std::vector<ComparisonRow> rows;
  for (const Trial& trial : trials) {
    Json record = comparison_record(rows.emplace_back(row_of(trial)), has_truth);
    if (trial.error.empty()) {
      record.update(class_record(trial.scores));
      record.update(model_record(trial.segmentation.model));
      if (const auto& notices = trial.segmentation.model.notices; !notices.empty())
        record["notices"] = notices;
    }
    reply.record["methods"].push_back(record);
  }
  reply.text = printable(input.path().string()) + '\n' + comparison_table(rows, has_truth) + '\n';
  return reply;
}

class CompareCommand : public BatchCommand {
 public:
  std::string_view summary() const override {
    return "Run several methods on your images, and report their scores side by side";
  }

  std::string details() const override {
    return methods_help() + R"(
-k and --init go only to the methods that take them. Truths are paired as by 'isopleth evaluate'.

Examples:
  isopleth compare scan.png -o report.html
  isopleth compare slides/ --truth truths/ --methods kmeans,fcm,makm -k 3 --csv methods.csv)";
  }

  std::vector<OptionGroup> options() override {
    return {
        {"Clustering", compare_fields(options_)},
        {"Scoring",
         {{"truth", "PATH", "One ground truth or several, or folders of them", &truth_arguments_}}},
        {"Scoring", evaluate_fields(options_.evaluate)},
        {"Output",
         {{"output", "REPORT.html", "Write a report with pictures and charts", &output_},
          {"csv", "FILE", "Write a row for each image and method", &csv_}}}};
  }

  std::vector<std::string> truths() const override { return truth_arguments_; }

  void start(Job& job, const Arguments& /*arguments*/) override {
    check_options(options_, !truth_arguments_.empty());
    if (!truth_arguments_.empty()) caveat_ = matching_caveat(options_.evaluate);
    truths_ = job.pair(truth_arguments_, Partner::truth);
    report_.emplace(job.inputs().size(), options_);
    if (!std::filesystem::path(output_).has_filename() || std::filesystem::is_directory(output_))
      output_ = (std::filesystem::path(output_) / "report.html").string();
    job.add_shared(output_, report_kind, [this] { return report_->html(); });
    job.add_shared(csv_, table_kind("input,method,k,runs,", ",error"),
                   [this] { return report_->csv(); });
  }

 private:
  Reply run_one(Task& task) override {
    // The labels of every method are kept for the report.
    const auto methods = static_cast<double>(compared_methods(options_).size());
    const Image image = task.load(methods + scoring_size).image;
    const int threads = task.execution.threads;
    const Input& truth_files = truths_.partners[task.index];
    const LabelFiles truths(truth_files, task.loader, &image, threads);
    truths.check_grids(image);
    task.add_notices(truths.notices);
    CompareOptions options = options_;
    options.segment.spacing = image.geometry.spacing;
    take_spacing(image.geometry, options.evaluate);
    options.execution = task.execution;
    const std::vector<Trial> trials = compare(image.view(), truths.views, options);
    report_->add_scores(task.index, task.input.path().string(), trials);
    if (!output_.empty()) {
      report_->add_pictures(task.index, image.view(), image.geometry, truths.views, trials,
                            {threads});
    }
    Reply reply = comparison_reply(task.input, truth_files, trials);
    if (!caveat_.empty()) reply.record["upper_bound"] = true;
    return reply;
  }

  void failed(std::size_t index, const std::string& name, const std::string& cause) override {
    report_->add_failure(index, name, cause);
  }

  void finish(const Job& job, const Arguments& arguments,
              const std::vector<std::filesystem::path>& written) override {
    const bool several = job.inputs().size() > 1;
    if (several) print_unpaired(arguments, truths_);
    if (!caveat_.empty()) print_notices(arguments, "compare", {caveat_});
    std::string text;
    if (const auto means = report_->summary(); several && !means.empty())
      text = "means over the images\n" + comparison_table(means, report_->has_truth());
    for (const std::filesystem::path& path : written)
      text += fmt::format("wrote {}\n", printable(path.string()));
    if (!arguments.json && !arguments.quiet) print_result(text);
  }

  CompareOptions options_;
  std::vector<std::string> truth_arguments_;
  std::string output_;
  std::string csv_;
  std::string caveat_;
  Pairing truths_;
  std::optional<ComparisonReport> report_;
};

}  // namespace

std::unique_ptr<Command> compare_command() {
  return std::make_unique<CompareCommand>();
}

}  // namespace isopleth::cli
