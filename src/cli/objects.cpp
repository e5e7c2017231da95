#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/command.hpp"
#include "cli/summaries.hpp"
#include "isopleth/model_file.hpp"
#include "measure/options.hpp"
#include "objects/options.hpp"
#include "segment/options.hpp"
#include "workflow/object_files.hpp"

namespace isopleth::cli {
namespace {

constexpr std::array object_summary_columns{"input",      "frame",          "count",
                                            "confidence", "foreground",     "median_size",
                                            "unit",       "positive_share", "error"};
constexpr TextKind object_summary_kind = table_kind("input,frame,count,", ",error");

// What the headline and the summary need of a table, which comes in parts.
class ObjectTally {
 public:
  void add(const ObjectTable& rows) {
    volume_ = rows.find("volume").has_value();
    std::ranges::copy(rows.column(size_name()), std::back_inserter(sizes_));
    if (rows.find("positive"))
      std::ranges::copy(rows.column("positive"), std::back_inserter(verdicts_));
  }

  std::string median_text(const std::string& length_unit) const {
    if (sizes_.empty()) return "";
    std::string unit =
        length_unit.empty() ? "" : fmt::format(" {}{}", length_unit, volume_ ? "³" : "²");
    if (length_unit == "pixel") unit = " pixels";
    return fmt::format(", median {} {:.6g}{}", size_name(), middle_of(sizes_), unit);
  }

  std::string summary_rows(const std::string& input, const CountedFile& file) const {
    CsvWriter csv;
    std::size_t first = 0;
    for (std::size_t index = 0; index < file.result.frames.size(); ++index) {
      const FrameCount& frame = file.result.frames[index];
      csv.text(input).number(index).number(frame.count).number(frame.confidence);
      csv.text(frame.foreground).number(middle_of(std::span(sizes_).subspan(first, frame.count)));
      csv.text(file.unit).number(positive_share(first, frame.count)).text("").end_row();
      first += frame.count;
    }
    return csv.str();
  }

 private:
  const char* size_name() const { return volume_ ? "volume" : "area"; }

  static double middle_of(std::span<const double> values) {
    if (values.empty()) return NAN;
    std::vector<double> sorted(values.begin(), values.end());
    std::ranges::sort(sorted);
    return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
  }

  double positive_share(std::size_t first, std::size_t count) const {
    if (verdicts_.empty()) return NAN;
    const auto own = std::span(verdicts_).subspan(first, count);
    const auto positive = static_cast<double>(std::ranges::count(own, 1));
    return positive / (positive + static_cast<double>(std::ranges::count(own, 0)));
  }

  bool volume_ = false;
  std::vector<double> sizes_;
  std::vector<float> verdicts_;
};

class ObjectsCommand : public TableCommand {
 public:
  std::string_view summary() const override {
    return "Separate, count and measure the objects of each image";
  }

  std::string details() const override {
    return R"(Objects are what stands out from the background, and need no size to be given. An image of two
values is taken as a mask. Each input gets its labels, NAME.outlines.png and, without --csv,
NAME.objects.csv.

Examples:
  isopleth objects cells.png
  isopleth objects slides/ -o counted/ --csv objects.csv --summary counts.csv
  isopleth objects scan.png --strokes strokes.png
  isopleth objects scan.png -k 3 --class 3
  isopleth objects mask.png --no-split)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Objects", objects_fields(options_)},
            {"Objects", {strokes_field(strokes_argument_)}},
            {"Measurements", measure_fields(options_.measurements)},
            {"Classes, with --class", fitting_fields(options_.segmentation)},
            {"Classes, with --class",
             {{"model", "FILE", "Take the classes from a model of 'isopleth fit'", &model_}}},
            {"Output",
             {output_field(output_),
              csv_field(),
              {"summary", "FILE", "Write a row for each input and time point to this file",
               &summary_}}}};
  }

  void start(Job& job, const Arguments& arguments) override {
    if (!model_.empty()) options_.model = load_model(model_);
    check_options(options_, !strokes_argument_.empty());
    if (!strokes_argument_.empty())
      strokes_ = job.pair({strokes_argument_}, Partner::strokes).partners;
    job.protect(model_);
    job.name_outputs(output_);
    TableCommand::start(job, arguments);
    summary_rows_.resize(job.inputs().size());
    job.add_shared(summary_, object_summary_kind, [this] {
      CsvWriter header;
      for (const char* column : object_summary_columns) header.text(column);
      std::string text = header.end_row().str();
      for (const std::string& rows : summary_rows_) text += rows;
      return text;
    });
  }

 private:
  BatchShare share(const Job& job, int threads) const override {
    return share_threads_for_objects(job, threads);
  }

  void failed(std::size_t index, const std::string& name, const std::string& cause) override {
    TableCommand::failed(index, name, cause);
    CsvWriter csv;
    csv.text(name);
    for (std::size_t i = 2; i < object_summary_columns.size(); ++i) csv.text("");
    summary_rows_[index] = csv.text(cause).end_row().str();
  }

  Reply run_one(Task& task) override {
    Table table(*this, task, "objects");
    ObjectTally tally;
    const CountedFile file =
        count_file(task, options_, strokes_.empty() ? nullptr : &strokes_[task.index],
                   [&](const std::string& unit, const ObjectTable& rows) {
                     table.add(unit, rows);
                     tally.add(rows);
                   });
    table.finish();
    if (!summary_.empty())
      summary_rows_[task.index] = tally.summary_rows(task.input.path().string(), file);

    const Objects& result = file.result;
    const std::string labels = file.labels.string();
    const std::string picture = file.picture.string();
    const std::string headline =
        fmt::format("{} -> {}: {} (foreground: {}, confidence {:.2f}){}",
                    task.input.path().string(), labels, count_text(result.count, "object"),
                    result.foreground, result.confidence, tally.median_text(file.unit));
    Reply reply{{{"output", labels},
                 {"count", result.count},
                 {"foreground", result.foreground},
                 {"confidence", result.confidence},
                 {"unit", file.unit},
                 {"picture", picture},
                 {"csv", table.path()}},
                fmt::format("{}\n  outlines in {}, measurements in {}\n", printable(headline),
                            printable(picture), printable(table.path())),
                result.notices};
    add_positive_share(result.positive_share, reply);
    return reply;
  }

  ObjectsOptions options_;
  std::string strokes_argument_;
  std::vector<Input> strokes_;
  std::string model_;
  std::string output_;
  std::string summary_;
  std::vector<std::string> summary_rows_;
};

}  // namespace

std::unique_ptr<Command> objects_command() {
  return std::make_unique<ObjectsCommand>();
}

}  // namespace isopleth::cli
