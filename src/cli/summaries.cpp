#include "cli/summaries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "image/math.hpp"
#include "segment/methods.hpp"
#include "segment/preparation.hpp"

namespace isopleth::cli {
namespace {

// Enough digits to tell the centers apart, however large their offset.
std::function<std::string(double)> value_formatter(const Centers& centers) {
  double closest = HUGE_VAL;
  for (std::size_t i = 1; i < centers.size(); ++i) {
    double gap = 0;
    for (std::size_t c = 0; c < centers[i].size(); ++c)
      gap = std::max(gap, std::abs(centers[i][c] - centers[i - 1][c]));
    closest = std::min(closest, gap);
  }
  return [closest](double value) {
    if (closest < 1e-4 || closest > 1e9 || std::abs(value) >= 1e17)
      return fmt::format("{:.6g}", value);
    return fmt::format("{:.{}f}", value,
                       std::max(1, 2 - static_cast<int>(std::floor(math::log10(closest)))));
  };
}

}  // namespace

Json model_record(const Model& model) {
  Json record{{"method", model.method}, {"k", model.k()}, {"centers", model.centers()}};
  if (prepared_channels(model.preparation) == 1) record["thresholds"] = model.thresholds();
  if (!model.starts.empty()) record["starts"] = model.starts;
  if (model.iterations) record["iterations"] = *model.iterations;
  if (model.preparation.box) record["window"] = model.preparation.box->window;
  if (!model.basis.empty()) record["basis"] = model.basis;
  if (model.runner_up) record["runner_up"] = *model.runner_up;
  return record;
}

std::string model_headline(const Model& model) {
  int classes = 0;
  for (int label = 1; label <= model.k(); ++label) classes += model.uses_label(label) ? 1 : 0;
  return fmt::format("{} by {}", count_text(classes, "class", "es"), model.method);
}

std::vector<std::vector<std::string>> class_rows(const Model& model) {
  constexpr std::size_t most_channels_shown = 6;
  const Centers centers = model.centers();
  const std::vector<double> thresholds = model.thresholds();
  Centers shown;
  for (int label = 1; label <= model.k(); ++label) {
    if (model.uses_label(label)) shown.push_back(centers[label - 1]);
  }
  const auto text = value_formatter(shown);
  std::vector<std::vector<std::string>> rows{{"label", "center"}};
  if (!thresholds.empty()) rows[0].emplace_back("up to");
  for (std::size_t i = 0; i < centers.size(); ++i) {
    std::string center;
    for (std::size_t c = 0; c < centers[i].size() && c <= most_channels_shown; ++c) {
      center += (c > 0 ? ", " : "") + (c < most_channels_shown ? text(centers[i][c]) : "...");
    }
    rows.push_back({std::to_string(i + 1), center});
    if (!thresholds.empty())
      rows.back().push_back(i < thresholds.size() ? text(thresholds[i]) : "");
  }
  return rows;
}

OptionField class_csv_field(std::string& csv) {
  return {"csv", "FILE", "Also write a table with a row for each class of each input", &csv};
}

OptionField strokes_field(std::string& strokes) {
  return {"strokes", "PATH", "Painted examples of the classes: a file, or a folder paired by name",
          &strokes};
}

void drop_unused_labels(std::vector<std::vector<std::string>>& rows, const Model& model) {
  for (int label = model.k(); label > 0; --label) {
    if (!model.uses_label(label)) rows.erase(rows.begin() + label);
  }
}

std::string methods_help() {
  std::string text = "Methods:\n";
  for (const Method& method : methods())
    text += fmt::format("  {:<13}{}\n", method.name, method.summary);
  return text;
}

std::string score_text(double value) {
  if (std::isnan(value)) return "-";
  const double size = std::abs(value);
  if (size >= 1e6 || (size < 1e-4 && size > 0)) return fmt::format("{:.2e}", value);
  const int decimals = size >= 100 ? 1 : size >= 1 ? 2 : size >= 0.01 || size == 0 ? 4 : 5;
  return fmt::format("{:.{}f}", value, decimals);
}

Json path_list(const std::vector<std::filesystem::path>& paths) {
  Json list = Json::array();
  for (const std::filesystem::path& path : paths) list.push_back(path.string());
  return list;
}

void print_unpaired(const Arguments& arguments, const Pairing& pairing) {
  constexpr std::size_t most_named = 10;
  const std::size_t named = std::min(most_named, pairing.unpaired.size());
  for (std::size_t i = 0; i < named; ++i) {
    const std::size_t rest = i + 1 == named ? pairing.unpaired.size() - named : 0;
    print_notices(arguments, pairing.unpaired[i],
                  {"no input has a name that pairs with it" +
                   (rest > 0 ? fmt::format(", or with {} more", rest) : "")});
  }
}

}  // namespace isopleth::cli
