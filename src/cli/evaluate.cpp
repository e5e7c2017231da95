#include <fmt/core.h>

#include "cli/score_text.hpp"
#include "cli/terminal.hpp"
#include "measure/evaluate_options.hpp"
#include "measure/score_table.hpp"
#include "workflow/evaluate_files.hpp"

namespace isopleth::cli {
namespace {

std::string class_table(const Evaluation& result) {
  constexpr std::size_t most_rows = 30;
  if (result.classes.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"class", "pixels"}};
  for (const ClassScoreRow& row : class_score_rows) rows[0].emplace_back(row.name);
  for (const ClassScores& scores : result.classes) {
    if (rows.size() > most_rows) break;
    rows.push_back({json_label(scores.value).dump(), std::to_string(scores.truth_pixels)});
    for (const ClassScoreRow& row : class_score_rows)
      rows.back().push_back(fmt::format("{:.4f}", row.of(scores)));
  }
  const std::size_t rest = result.classes.size() + 1 - rows.size();
  return '\n' + format_table(rows) +
         (rest == 0 ? "" : fmt::format("  and {} more classes, which --json lists\n", rest));
}

std::string evaluation_text(const std::string& subject, const Evaluation& result) {
  std::string text = fmt::format("{}: {} pixels", printable(subject), result.pixels);
  if (result.excluded > 0) text += fmt::format(", and {} left out", result.excluded);
  text += '\n';
  for (const ScoreRow& row : score_rows(result.has_image, result.has_truth))
    text += fmt::format("  {:<15}{:>9}  {}\n", row.name, score_text(result.*row.member), row.help);
  return text + class_table(result);
}

// One of many inputs gets one line.
std::string evaluation_line(const Input& input, const Evaluation& result) {
  std::string text = printable(input.path().string()) + ':';
  for (const ScoreRow& row : score_rows(result.has_image, result.has_truth)) {
    const auto shown = {"q", "psnr", "entropy", "accuracy", "mean_iou", "ari"};
    if (std::ranges::count(shown, row.name) == 0) continue;
    text += fmt::format("  {} {}", row.name, score_text(result.*row.member));
  }
  return text + '\n';
}

class EvaluateCommand : public Command {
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
    OptionFields reading = input_fields(job_.reading);
    std::erase_if(reading, [](const OptionField& field) { return field.name == "stack"; });
    return {{"Scoring",
             {{"image", "PATH", "The image that was segmented, or a folder of them", &job_.images},
              {"truth", "PATH", "One ground truth or several, or folders of them", &job_.truths}}},
            {"Scoring", evaluate_fields(job_.options)},
            {"Reading", reading},
            {"Output", {{"csv", "FILE", "Write a row of scores for each input", &job_.csv}}}};
  }

  int run(const Arguments& arguments) override {
    const std::vector<Input> inputs =
        without_truths(list_label_inputs(arguments.inputs), job_.truths);
    const bool single = inputs.size() == 1 && inputs[0].path() == arguments.inputs[0];
    FileEvaluator evaluator(job_, inputs);
    const std::string caveat = matching_caveat(job_.options);
    const int status =
        reply_to_each(arguments, inputs, [&](std::size_t index, const Execution& execution) {
          const Evaluation& result = evaluator.run(index, execution);
          Reply reply{Json::object(), "", result.notices};
          for (const auto& image : evaluator.images().partners[index].files)
            reply.record["image"] = image.string();
          if (result.has_truth)
            reply.record["truth"] = path_list(evaluator.truths().partners[index].files);
          if (arguments.json) reply.record.update(record_of(result));
          if (!single) std::erase(reply.notices, caveat);
          reply.text = single ? evaluation_text(inputs[index].path().string(), result)
                              : evaluation_line(inputs[index], result);
          return reply;
        });
    if (!single) print_pooled(arguments, evaluator);
    evaluator.finish();
    return status;
  }

 private:
  Json record_of(const Evaluation& result) const {
    Json record = Json::object();
    if (result.has_truth) record["match"] = job_.options.match;
    if (result.has_truth && !matching_caveat(job_.options).empty()) record["upper_bound"] = true;
    record.update(evaluation_record(result));
    return record;
  }

  void print_pooled(const Arguments& arguments, const FileEvaluator& evaluator) const {
    std::vector<std::filesystem::path> unpaired;
    for (const Pairing* pairing : {&evaluator.images(), &evaluator.truths()}) {
      print_unpaired(arguments, *pairing);
      unpaired.insert(unpaired.end(), pairing->unpaired.begin(), pairing->unpaired.end());
    }
    const std::size_t count = evaluator.scored();
    if (count == 0) return;
    const Evaluation pooled = evaluator.pooled();
    Reply reply{{{"input", "pooled"}, {"pooled", true}, {"images", count}}};
    reply.record.update(record_of(pooled));
    reply.record["unpaired"] = path_list(unpaired);
    reply.text = '\n' + evaluation_text("pooled over " + count_text(count, "input"), pooled);
    if (reply.record.contains("upper_bound")) reply.notices = {matching_caveat(job_.options)};
    print_reply(arguments, "pooled", reply);
  }

  EvaluateJob job_;
};

}  // namespace

std::unique_ptr<Command> evaluate_command() {
  return std::make_unique<EvaluateCommand>();
}

}  // namespace isopleth::cli
