#include <fmt/core.h>

#include <algorithm>

#include "cli/command.hpp"
#include "isopleth/model_file.hpp"
#include "isopleth/sizes.hpp"
#include "objects/options.hpp"
#include "report/object_csv.hpp"
#include "report/pictures.hpp"
#include "segment/options.hpp"

namespace isopleth::cli {
namespace {

constexpr TextKind objects_table = table_kind("input,label,", ",unit");

std::string median_size_text(const NamedObjectTable& file) {
  const bool volume = file.table.find("volume").has_value();
  const char* name = volume ? "volume" : "area";
  std::vector<double> sizes = file.table.column(name);
  if (sizes.empty()) return "";
  std::ranges::sort(sizes);
  const double median = (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2;
  std::string unit = file.unit.empty() ? "" : fmt::format(" {}{}", file.unit, volume ? "³" : "²");
  if (file.unit == "pixel") unit = " pixels";
  return fmt::format(", median {} {:.6g}{}", name, median, unit);
}

class ObjectsCommand : public BatchCommand {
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
            {"Classes, with --class", fitting_fields(options_.segmentation)},
            {"Classes, with --class",
             {{"model", "FILE", "Take the classes from a model of 'isopleth fit'", &model_}}},
            {"Output",
             {output_field(output_),
              {"csv", "FILE", "Write the measurements of all inputs to this one file", &csv_}}}};
  }

  void start(Job& job, const Arguments& /*arguments*/) override {
    if (!model_.empty()) options_.model = load_model(model_);
    check_options(options_);
    job.protect(model_);
    job.name_outputs(output_);
    job.add_shared(csv_, objects_table, [this] { return objects_csv(tables_); });
    tables_.resize(job.inputs().size());
  }

 private:
  Reply run_one(Task& task) override {
    const ImageFile file = task.load();
    const Image& image = file.image;
    task.claim_labels(image.shape(), file.label_extension);
    const std::string picture = task.claim("outlines", ".png").string();
    const std::string csv = csv_.empty() ? task.claim("objects", objects_table).string() : csv_;

    ObjectsOptions options = options_;
    options.execution = task.execution;
    options.spacing = image.geometry.spacing;
    Objects result = objects(image.view(), options);
    correct_for_slices(result, image.geometry);
    const NamedObjectTable table{task.input.path().string(),
                                 options.spacing ? image.geometry.unit : "pixel", result.table};

    const std::string labels = task.add_labels(result.labels, file).string();
    task.outputs.add_image(picture,
                           outline_picture(image, result.labels, {}, {task.execution.threads}));
    if (csv_.empty()) {
      task.outputs.add_text(csv, objects_table, objects_csv({&table, 1}));
    } else {
      tables_[task.index] = table;
    }
    const std::string headline =
        fmt::format("{} -> {}: {} (foreground: {}){}", table.input, labels,
                    count_text(result.count, "object"), result.foreground, median_size_text(table));
    return {{{"output", labels},
             {"count", result.count},
             {"foreground", result.foreground},
             {"unit", table.unit},
             {"picture", picture},
             {"csv", csv}},
            fmt::format("{}\n  outlines in {}, measurements in {}\n", printable(headline),
                        printable(picture), printable(csv)),
            result.notices};
  }

  void failed(std::size_t index, const std::string& /*name*/,
              const std::string& /*cause*/) override {
    tables_[index] = {};
  }

  ObjectsOptions options_;
  std::string model_;
  std::string output_;
  std::string csv_;
  std::vector<NamedObjectTable> tables_;
};

}  // namespace

std::unique_ptr<Command> objects_command() {
  return std::make_unique<ObjectsCommand>();
}

}  // namespace isopleth::cli
