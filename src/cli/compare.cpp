#include <fmt/core.h>

#include "cli/model_reply.hpp"
#include "cli/score_text.hpp"
#include "cli/terminal.hpp"
#include "measure/compare_options.hpp"
#include "measure/evaluate_options.hpp"
#include "measure/score_table.hpp"
#include "workflow/compare_files.hpp"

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
  std::string refusals;
  for (const ComparisonRow& row : rows) {
    if (!row.error.empty()) {
      refusals += fmt::format("  {}: {}\n", row.method, printable(row.error));
      continue;
    }
    add(row.method, fmt::format("{:.4g}", row.k), row.time, row.scores);
    if (row.runs > 1)
      add(fmt::format("  sd of {}", row.runs), "", row.time_deviation, row.deviations);
  }
  return format_table(table, true) + refusals;
}

Reply comparison_reply(const Input& input, const Input& truths, const ComparedFile& file) {
  const bool has_truth = !truths.files.empty();
  Reply reply{Json::object(), "", file.notices};
  if (has_truth) reply.record["truth"] = path_list(truths.files);
  std::vector<ComparisonRow> rows;
  for (const Trial& trial : file.trials) {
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

class CompareCommand : public Command {
 public:
  std::string_view summary() const override {
    return "Run several methods on your images, and report their scores side by side";
  }

  std::string details() const override {
    return methods_help() + R"(
-k and --init go only to the methods that take them. Truths are paired as by 'isopleth evaluate'.

Examples:
  isopleth compare scan.png -o report.html
  isopleth compare slides/ --truth truths/ --methods kmeans,fcm,makm -k 3 --csv scores.csv)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Clustering", compare_fields(job_.options)},
            {"Scoring",
             {{"truth", "PATH", "One ground truth or several, or folders of them", &job_.truths}}},
            {"Scoring", evaluate_fields(job_.options.evaluate)},
            {"Reading", input_fields(job_.reading)},
            {"Output",
             {{"output", "REPORT.html", "Write a report with pictures and charts", &job_.report},
              {"csv", "FILE", "Write a row for each image and method", &job_.csv}}}};
  }

  int run(const Arguments& arguments) override {
    const std::vector<Input> inputs =
        without_truths(list_inputs(arguments.inputs, job_.reading), job_.truths);
    FileComparer comparer(job_, inputs);
    const std::string caveat = job_.truths.empty() ? "" : matching_caveat(job_.options.evaluate);
    const int status =
        reply_to_each(arguments, inputs, [&](std::size_t index, const Execution& execution) {
          Reply reply = comparison_reply(inputs[index], comparer.truths().partners[index],
                                         comparer.run(index, execution));
          if (!caveat.empty()) reply.record["upper_bound"] = true;
          return reply;
        });
    if (inputs.size() > 1) print_unpaired(arguments, comparer.truths());
    if (!caveat.empty()) print_notices(arguments, "compare", {caveat});

    std::string text;
    const ComparisonReport& report = comparer.report();
    if (const auto means = report.summary(); inputs.size() > 1 && !means.empty())
      text = "means over the images\n" + comparison_table(means, report.has_truth());
    for (const std::string& output : comparer.finish())
      text += fmt::format("wrote {}\n", printable(output));
    if (!arguments.json && !arguments.quiet) print_result(text);
    return status;
  }

 private:
  CompareJob job_;
};

}  // namespace

std::unique_ptr<Command> compare_command() {
  return std::make_unique<CompareCommand>();
}

}  // namespace isopleth::cli
