#include <fmt/core.h>

#include "cli/reply.hpp"
#include "cli/terminal.hpp"
#include "malaria/options.hpp"
#include "workflow/malaria_files.hpp"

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
            {"set_aside", record.smear.set_aside}};
  if (!record.labels.empty()) {
    json["output"] = record.labels.string();
    json["extra_outputs"].push_back(record.outlines.string());
  }
  for (const RedCell& cell : record.smear.cells) {
    json["cells"].push_back({{"x", cell.x},
                             {"y", cell.y},
                             {"radius", cell.radius},
                             {"infected", cell.infected},
                             {"score", cell.score}});
  }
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

class MalariaCommand : public Command {
 public:
  std::string_view summary() const override {
    return "Count the red cells of thin blood smears, and the infected ones";
  }

  std::string details() const override {
    return R"(Writes NAME.labels.EXT and NAME.outlines.png for each field, and a report with the flagged
cells: malaria.html, or NAME.malaria.html for one input. For research, not for diagnosis.

Examples:
  isopleth malaria smear.png
  isopleth malaria smears/ -o counts/ --csv cells.csv
  isopleth malaria cells/ --cropped --method fcm)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Counting", malaria_fields(job_.options)},
            {"Reading", input_fields(job_.reading)},
            {"Output",
             {{"output", "OUT", "A folder, the report (.html), or a label file for one input",
               &job_.output},
              {"csv", "FILE", "Also write a table with a row for each cell", &job_.csv}}}};
  }

  int run(const Arguments& arguments) override {
    const std::vector<Input> inputs = list_inputs(arguments.inputs, job_.reading);
    SmearBatch batch(job_, inputs);
    if (!arguments.json && !arguments.quiet)
      print_result(fmt::format(smear_row_format, "cells", "infected", "parasitemia", "95% interval",
                               "input"));
    const int status =
        reply_to_each(arguments, inputs, [&](std::size_t index, const Execution& execution) {
          Reply reply;
          const SmearRecord& record = batch.run(index, execution, reply.notices);
          reply.record = smear_json(record);
          reply.text = smear_row(record.smear.count, record.input);
          return reply;
        });
    print_smear_totals(arguments, batch.total(), batch.finish());
    return status;
  }

 private:
  MalariaJob job_;
};

}  // namespace

std::unique_ptr<Command> malaria_command() {
  return std::make_unique<MalariaCommand>();
}

}  // namespace isopleth::cli
