#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "assets/compare_charts_js.hpp"
#include "assets/compare_css.hpp"
#include "assets/compare_html.hpp"
#include "assets/compare_js.hpp"
#include "assets/compare_pictures_js.hpp"
#include "assets/compare_tables_js.hpp"
#include "io/palette.hpp"
#include "isopleth/report.hpp"
#include "measure/options.hpp"
#include "measure/scores.hpp"
#include "report/comparison_pictures.hpp"
#include "report/score_records.hpp"
#include "report/text.hpp"
#include "segment/methods.hpp"

namespace isopleth {
namespace {

ComparisonRow mean_row(const std::vector<ComparisonRow>& rows) {
  const auto mean = [&](auto value_of) {
    std::vector<double> values(rows.size());
    std::ranges::transform(rows, values.begin(), value_of);
    return spread_of(values).mean;
  };
  ComparisonRow result{rows[0].method};
  result.images = std::ranges::count(rows, "", &ComparisonRow::error);
  if (result.images == 0) result.error = rows[0].error;
  result.k = mean(&ComparisonRow::k);
  result.time = mean(&ComparisonRow::time);
  for (const ScoreRow& score : score_rows()) {
    result.scores.*score.member =
        mean([&](const ComparisonRow& row) { return row.scores.*score.member; });
  }
  return result;
}

// The options that are not at their defaults, as "name value".
Json changed_options(CompareOptions options) {
  CompareOptions defaults;
  options.methods.clear();
  Json changed = Json::object();
  for (const OptionField& field :
       changed_fields(all_compare_fields(options), all_compare_fields(defaults))) {
    const auto note = [&](auto* value) {
      if constexpr (requires { value->has_value(); }) {
        changed[std::string(field.name)] = **value;
      } else {
        changed[std::string(field.name)] = *value;
      }
    };
    std::visit(note, field.value);
  }
  return changed;
}

// What the page's script would otherwise have to know a second time.
Json comparison_legend(bool has_truth) {
  Json legend;
  for (const ScoreRow& row : score_rows(true, has_truth)) {
    legend["scores"].push_back({{"name", row.name},
                                {"title", row.title},
                                {"best", static_cast<int>(row.best)},
                                {"brief", row.brief},
                                {"help", row.help}});
  }
  for (const Method& method : methods())
    legend["methods"][std::string(method.name)] = method.summary;
  for (int label = 0; label <= max_classes; ++label) legend["colors"].push_back(label_color(label));
  return legend;
}

// People who get the page need not see where the images are kept.
std::size_t shared_folder_length(const std::vector<std::string>& names) {
  if (names.empty()) return 0;
  std::size_t shared = names[0].size();
  for (const std::string& name : names)
    shared =
        std::min<std::size_t>(shared, std::ranges::mismatch(names[0], name).in2 - name.begin());
  const std::string separators{'/', static_cast<char>(std::filesystem::path::preferred_separator)};
  return names[0].substr(0, shared).find_last_of(separators) + 1;
}

}  // namespace

ComparisonRow row_of(const Trial& trial) {
  if (!trial.error.empty()) return {trial.method, trial.error};
  return {.method = trial.method,
          .images = 1,
          .runs = trial.runs,
          .k = static_cast<double>(trial.segmentation.model.k()),
          .time = trial.time,
          .time_deviation = trial.time_deviation,
          .scores = static_cast<const Scores&>(trial.scores),
          .deviations = trial.deviations};
}

ComparisonReport::ComparisonReport(std::size_t images, CompareOptions options)
    : options_(std::move(options)), entries_(images) {}

void ComparisonReport::add_scores(std::size_t index, const std::string& name,
                                  std::span<const Trial> trials) {
  Entry& entry = entries_.at(index) = {name};
  for (const Trial& trial : trials) {
    entry.rows.push_back(row_of(trial));
    entry.has_truth |= trial.scores.has_truth;
  }
}

void ComparisonReport::add_pictures(std::size_t index, const ImageView& image,
                                    const Geometry& geometry, std::span<const ImageView> truths,
                                    std::span<const Trial> trials, const Execution& execution) {
  // A noisy photograph's labels take about a bit for each pixel.
  constexpr double page_pixels = 120e6;
  constexpr double least_pixels = 160 * 160;
  constexpr double most_pixels = 1024 * 1024;
  const auto pictures = static_cast<double>(entries_.size() * (1 + truths.size() + trials.size()));
  const ComparisonScene scene{image, geometry, truths, trials, options_.evaluate.ignore};
  entries_.at(index).pictures = json_text(comparison_pictures(
      scene, std::clamp(page_pixels / pictures, least_pixels, most_pixels), execution));
}

void ComparisonReport::add_failure(std::size_t index, const std::string& name,
                                   const std::string& cause) {
  entries_.at(index) = {name, cause};
}

bool ComparisonReport::has_truth() const {
  return std::ranges::any_of(entries_, &Entry::has_truth);
}

std::vector<ComparisonRow> ComparisonReport::summary() const {
  std::vector<std::vector<ComparisonRow>> by_method;
  for (const Entry& entry : entries_) {
    by_method.resize(std::max(by_method.size(), entry.rows.size()));
    for (std::size_t i = 0; i < entry.rows.size(); ++i) by_method[i].push_back(entry.rows[i]);
  }
  std::vector<ComparisonRow> means(by_method.size());
  std::ranges::transform(by_method, means.begin(), mean_row);
  return means;
}

std::string ComparisonReport::csv() const {
  const std::vector<ScoreRow> scores = score_rows(true, has_truth());
  CsvWriter csv;
  for (const char* name : {"input", "method", "k", "runs", "time", "time_sd"}) csv.text(name);
  for (const ScoreRow& score : scores) csv.text(score.name).text(std::string(score.name) + "_sd");
  csv.text("error").end_row();
  for (const Entry& entry : entries_) {
    for (const ComparisonRow& row : entry.rows) {
      csv.text(entry.name).text(row.method).number(row.k).number(row.runs);
      csv.number(row.time).number(row.time_deviation);
      for (const ScoreRow& score : scores)
        csv.number(row.scores.*score.member).number(row.deviations.*score.member);
      csv.text(row.error).end_row();
    }
  }
  return csv.str();
}

std::string ComparisonReport::html() const {
  const bool truth = has_truth();
  const auto records = [truth](const std::vector<ComparisonRow>& rows) {
    Json list = Json::array();
    for (const ComparisonRow& row : rows) {
      list.push_back(comparison_record(row, truth));
      list.back()["images"] = row.images;
    }
    return list;
  };
  std::vector<std::string> names(entries_.size());
  std::ranges::transform(entries_, names.begin(), &Entry::name);
  const std::size_t hidden = shared_folder_length(names);

  Json index = comparison_legend(truth);
  index["options"] = changed_options(options_);
  index["caveat"] = truth ? matching_caveat(options_.evaluate) : "";
  index["summary"] = records(summary());
  index["images"] = index["failures"] = Json::array();
  std::string body(assets::compare_html);
  for (const Entry& entry : entries_) {
    const std::string name = entry.name.substr(hidden);
    if (!entry.failure.empty()) index["failures"].push_back(name + ": " + entry.failure);
    if (entry.pictures.empty()) continue;
    body += html_json(fmt::format("pictures-{}", index["images"].size()), entry.pictures);
    index["images"].push_back({{"name", name}, {"rows", records(entry.rows)}});
  }
  body += html_json("index", json_text(index));
  const std::string script =
      fmt::format("{}{}{}{}", assets::compare_tables_js, assets::compare_pictures_js,
                  assets::compare_charts_js, assets::compare_js);
  return html_page({"Comparison of segmentation methods", body, assets::compare_css, script});
}

}  // namespace isopleth
