#include <fmt/core.h>

#include <algorithm>

#include "cli/reply.hpp"
#include "cli/terminal.hpp"
#include "objects/options.hpp"
#include "segment/options.hpp"
#include "workflow/objects_files.hpp"

namespace isopleth::cli {
namespace {

std::string median_size_text(const CountedFile& file) {
  const bool volume = file.result.table.find("volume").has_value();
  const char* name = volume ? "volume" : "area";
  std::vector<double> sizes = file.result.table.column(name);
  if (sizes.empty()) return "";
  std::ranges::sort(sizes);
  const double median = (sizes[(sizes.size() - 1) / 2] + sizes[sizes.size() / 2]) / 2;
  std::string unit = file.unit.empty() ? "" : fmt::format(" {}{}", file.unit, volume ? "³" : "²");
  if (file.unit == "pixel") unit = " pixels";
  return fmt::format(", median {} {:.6g}{}", name, median, unit);
}

Reply objects_reply(const Input& input, const CountedFile& file) {
  const Objects& result = file.result;
  const std::string headline =
      fmt::format("{} -> {}: {} (foreground: {}){}", input.path().string(), file.labels.string(),
                  count_text(result.count, "object"), result.foreground, median_size_text(file));
  return {{{"output", file.labels.string()},
           {"count", result.count},
           {"foreground", result.foreground},
           {"unit", file.unit},
           {"picture", file.picture.string()},
           {"csv", file.table.string()}},
          fmt::format("{}\n  outlines in {}, measurements in {}\n", printable(headline),
                      printable(file.picture.string()), printable(file.table.string())),
          result.notices};
}

class ObjectsCommand : public Command {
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
    return {
        {"Objects", objects_fields(job_.options)},
        {"Objects",
         {{"spacing", "SIZES", "Pixel size in place of the file's: 0.5, or Y,X, or Z,Y,X",
           &job_.spacing}}},
        {"Classes, with --class", fitting_fields(job_.options.segmentation)},
        {"Classes, with --class",
         {{"model", "FILE", "Take the classes from a model of 'isopleth fit'", &job_.model}}},
        {"Reading", input_fields(job_.reading)},
        {"Output",
         {output_field(job_.output),
          {"csv", "FILE", "Write the measurements of all inputs to this one file", &job_.csv}}}};
  }

  int run(const Arguments& arguments) override {
    const std::vector<Input> inputs = list_inputs(arguments.inputs, job_.reading);
    FileObjectCounter counter(job_, inputs);
    const int status =
        reply_to_each(arguments, inputs, [&](std::size_t index, const Execution& execution) {
          return objects_reply(inputs[index], counter.run(index, execution));
        });
    counter.finish();
    return status;
  }

 private:
  ObjectsJob job_;
};

}  // namespace

std::unique_ptr<Command> objects_command() {
  return std::make_unique<ObjectsCommand>();
}

}  // namespace isopleth::cli
