#include <fmt/core.h>

#include <algorithm>

#include "cli/command.hpp"
#include "isopleth/model_file.hpp"
#include "measure/options.hpp"
#include "objects/options.hpp"
#include "report/pictures.hpp"
#include "segment/options.hpp"

namespace isopleth::cli {
namespace {

std::string median_size_text(const ObjectTable& table, const std::string& length_unit) {
  const bool volume = table.find("volume").has_value();
  const char* name = volume ? "volume" : "area";
  std::vector<double> sizes = table.column(name);
  if (sizes.empty()) return "";
  std::ranges::sort(sizes);
  const double median = (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2;
  std::string unit =
      length_unit.empty() ? "" : fmt::format(" {}{}", length_unit, volume ? "³" : "²");
  if (length_unit == "pixel") unit = " pixels";
  return fmt::format(", median {} {:.6g}{}", name, median, unit);
}

class ObjectsCommand : public TableCommand {
 public:
  std::string_view summary() const override {
    return "Separate, count and measure the objects of each image";
  }

  std::string details() const override {
    return R"(Objects are what stands out from the background, and need no size to be given. An image of two
values is taken as a mask. Each input gets its labels, NAME.outlines.png and NAME.objects.csv.

Examples:
  isopleth objects cells.png
  isopleth objects slides/ -o counted/ --csv objects.csv
  isopleth objects scan.png -k 3 --class 3
  isopleth objects mask.png --no-split)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Objects", objects_fields(options_)},
            {"Measurements", measure_fields(options_.measurements)},
            {"Classes, with --class", fitting_fields(options_.segmentation)},
            {"Classes, with --class",
             {{"model", "FILE", "Take the classes from a model of 'isopleth fit'", &model_}}},
            {"Output", {output_field(output_), csv_field()}}};
  }

  void start(Job& job, const Arguments& arguments) override {
    if (!model_.empty()) options_.model = load_model(model_);
    check_options(options_);
    job.protect(model_);
    job.name_outputs(output_);
    TableCommand::start(job, arguments);
  }

 private:
  Reply run_one(Task& task) override {
    const ImageFile file = task.load();
    const Image& image = file.image;
    task.claim_labels(image.shape(), file.label_extension);
    task.claim("outlines", ".png");
    Table table(*this, task, "objects");

    ObjectsOptions options = options_;
    options.execution = task.execution;
    options.spacing = image.geometry.spacing;
    options.measurements.geometry = image.geometry;
    options.measurements.channel_names = image.channel_names;
    const Objects result = objects(image.view(), options);
    const std::string unit = unit_of_lengths(image.geometry);

    const std::string labels = task.add_labels(result.labels, file).string();
    const Image outlines = outline_picture(image, result.labels, {}, {task.execution.threads});
    const std::string picture = task.add_picture("outlines", outlines).string();
    table.add(unit, result.table);
    table.finish();
    const std::string headline =
        fmt::format("{} -> {}: {} (foreground: {}, confidence {:.2f}){}",
                    task.input.path().string(), labels, count_text(result.count, "object"),
                    result.foreground, result.confidence, median_size_text(result.table, unit));
    Reply reply{{{"output", labels},
                 {"count", result.count},
                 {"foreground", result.foreground},
                 {"confidence", result.confidence},
                 {"unit", unit},
                 {"picture", picture},
                 {"csv", table.path()}},
                fmt::format("{}\n  outlines in {}, measurements in {}\n", printable(headline),
                            printable(picture), printable(table.path())),
                result.notices};
    add_positive_share(result.positive_share, reply);
    return reply;
  }

  ObjectsOptions options_;
  std::string model_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> objects_command() {
  return std::make_unique<ObjectsCommand>();
}

}  // namespace isopleth::cli
