#include <fmt/core.h>

#include "cli/command.hpp"
#include "io/text.hpp"
#include "malaria/options.hpp"
#include "report/smear_report.hpp"

namespace isopleth::cli {
namespace {

// Rows are printed as they come, so the columns have fixed widths and the name comes last.
constexpr std::string_view smear_row_format = "{:>7}  {:>8}  {:>11}  {:>18}  {}\n";

std::string smear_row(const InfectionCount& count, std::string_view name) {
  return fmt::format(smear_row_format, count.cells, count.infected, parasitemia_text(count),
                     interval_text(count), printable(name));
}

Json smear_json(const SmearRecord& record) {
  const InfectionCount& count = record.smear.count;
  Json json{{"cell_count", count.cells},
            {"infected_count", count.infected},
            {"parasitemia", count.parasitemia()},
            {"interval", {count.interval().low, count.interval().high}},
            {"set_aside", record.smear.set_aside},
            {"white_cells", record.smear.white_cells}};
  if (!record.labels.empty()) {
    json["output"] = record.labels.string();
    json["extra_outputs"].push_back(record.outlines.string());
  }
  for (const RedCell& cell : record.smear.cells) json["cells"].push_back(cell_json(cell));
  return json;
}

void print_smear_totals(const Arguments& arguments, const InfectionCount& total,
                        const std::vector<std::filesystem::path>& written) {
  if (arguments.quiet || written.empty()) return;
  if (arguments.json) {
    // On stderr, as stdout has one object for each input.
    print_message(fmt::format("in all, {} of {} cells are flagged: {} (95% interval {}); see {}",
                              total.infected, total.cells, parasitemia_text(total),
                              interval_text(total), written.front().string()));
    return;
  }
  std::string text = smear_row(total, "in all");
  for (const std::filesystem::path& path : written)
    text += fmt::format("wrote {}\n", printable(path.string()));
  print_result(text + "For research, not for diagnosis: check the flagged cells in the report.\n");
}

class MalariaCommand : public BatchCommand {
 public:
  std::string_view summary() const override {
    return "Count the red cells of thin blood smears, and the infected ones";
  }

  std::string details() const override {
    return R"(Writes NAME.labels.EXT and NAME.outlines.png for each field, and a report in which to correct
the flags: malaria.html, or NAME.malaria.html for one input. For research, not for diagnosis.

Examples:
  isopleth malaria smear.png
  isopleth malaria smears/ -o counts/ --csv cells.csv
  isopleth malaria cells/ --cropped --method fcm)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Counting", malaria_fields(options_)},
            {"Output",
             {{"output", "OUT", "A folder, the report (.html), or a label file for one input",
               &output_},
              {"csv", "FILE", "Also write a table with a row for each cell", &csv_}}}};
  }

  void start(Job& job, const Arguments& arguments) override {
    check_options(options_);
    // The images' outputs go beside a report that was named.
    std::filesystem::path report = output_;
    const bool names_report = lower_case(report.extension().string()) == ".html";
    job.name_outputs(names_report ? std::filesystem::path(report).remove_filename().string()
                                  : output_);
    if (!names_report) report = job.names().beside(0, "malaria", ".html");
    if (!names_report && job.inputs().size() > 1) report.replace_filename("malaria.html");
    job.add_shared(report, report_kind, [this] { return smear_report(records_); });
    job.add_shared(csv_, table_kind("input,cell,x,y,", ",stage"),
                   [this] { return cells_csv(records_); });
    records_.resize(job.inputs().size());
    if (!arguments.json && !arguments.quiet)
      print_result(fmt::format(smear_row_format, "cells", "infected", "parasitemia", "95% interval",
                               "input"));
  }

 private:
  Reply run_one(Task& task) override {
    // The colors as floats. The library knows the rest once it knows the cells' size.
    const ImageFile file = task.load(3 * sizeof(float));
    const Image& image = file.image;
    SmearRecord& record = records_[task.index] = {task.input.path().string()};
    // Cropped cells come by the thousand, and the report shows them.
    if (!options_.cropped || task.job.names().labels(task.index, ".png") == output_) {
      task.claim_labels(image.shape(), file.label_extension);
      record.outlines = task.claim("outlines", ".png");
    }
    MalariaOptions options = options_;
    options.execution = task.execution;
    const Execution drawing{task.execution.threads};
    record.smear = malaria(image.view(), options);
    add_pictures(record, image, drawing);
    if (!record.outlines.empty()) {
      record.labels = task.add_labels(record.smear.labels, file);
      task.outputs.add_image(record.outlines, smear_outlines(image, record.smear, drawing));
    }
    record.smear.labels = record.smear.parasites = {};
    return {smear_json(record), smear_row(record.smear.count, record.input), record.smear.notices};
  }

  void failed(std::size_t index, const std::string& name, const std::string& cause) override {
    records_[index] = {name, cause};
  }

  void finish(const Job& /*job*/, const Arguments& arguments,
              const std::vector<std::filesystem::path>& written) override {
    print_smear_totals(arguments, total_count(records_), written);
  }

  MalariaOptions options_;
  std::string output_;
  std::string csv_;
  std::vector<SmearRecord> records_;
};

}  // namespace

std::unique_ptr<Command> malaria_command() {
  return std::make_unique<MalariaCommand>();
}

}  // namespace isopleth::cli
