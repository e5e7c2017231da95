#include "report/score_records.hpp"

#include <cmath>

#include "measure/scores.hpp"

namespace isopleth {

Json json_label(Label label) {
  const double value = label;
  if (value != std::floor(value) || label < INT64_MIN || label > UINT64_MAX) return value;
  if (label < 0) return static_cast<std::int64_t>(label);
  return static_cast<std::uint64_t>(label);
}

Json class_record(const Evaluation& evaluation) {
  Json record = Json::object();
  if (!evaluation.has_truth) return record;
  const auto add_list = [&](std::string_view name, auto item) {
    Json& list = record[std::string(name)] = Json::array();
    for (const ClassScores& scores : evaluation.classes) list.push_back(item(scores));
  };
  add_list("classes", [](const ClassScores& scores) { return json_label(scores.value); });
  add_list("support", [](const ClassScores& scores) { return scores.truth_pixels; });
  for (const ClassScoreRow& row : class_score_rows) add_list(row.name, row.of);
  Json& confusion = record["confusion"];
  const std::size_t count = evaluation.classes.size();
  for (std::size_t first = 0; first < evaluation.confusion.size(); first += count)
    confusion.push_back(std::span(evaluation.confusion).subspan(first, count));
  record["true_objects"] = evaluation.objects.truth;
  record["found_objects"] = evaluation.objects.found;
  record["matched_objects"] = evaluation.objects.matched;
  record["unit"] = evaluation.unit;
  return record;
}

Json evaluation_record(const Evaluation& evaluation) {
  Json record{
      {"pixels", evaluation.pixels}, {"excluded", evaluation.excluded}, {"k", evaluation.k}};
  for (const ScoreRow& row : score_rows(evaluation.has_image, evaluation.has_truth))
    record[std::string(row.name)] = json_number(evaluation.*row.member);
  record.update(class_record(evaluation));
  for (const auto& [label, truth] : evaluation.matching)
    record["matching"].push_back({json_label(label), json_label(truth)});
  return record;
}

Json comparison_record(const ComparisonRow& row, bool has_truth) {
  if (!row.error.empty()) return {{"method", row.method}, {"error", row.error}};
  Json record{{"method", row.method},
              {"k", json_label(row.k)},
              {"runs", row.runs},
              {"time", row.time},
              {"time_sd", row.time_deviation}};
  for (const ScoreRow& score : score_rows(true, has_truth)) {
    const std::string name(score.name);
    record[name] = json_number(row.scores.*score.member);
    record[name + "_sd"] = row.deviations.*score.member;
  }
  return record;
}

}  // namespace isopleth
