#include "measure/measure.hpp"

#include <fmt/core.h>

#include "cli/command.hpp"
#include "cli/summaries.hpp"
#include "io/grid.hpp"
#include "isopleth/error.hpp"
#include "measure/options.hpp"

namespace isopleth::cli {
namespace {

class MeasureCommand : public TableCommand {
 public:
  std::string_view summary() const override { return "Measure the objects of any tool's labels"; }

  std::string details() const override {
    return R"(INPUT is a label map, or a folder of them. Each value but 0 is one object, and keeps its number.
Folders are paired by name, as by 'isopleth evaluate'. Each input gets NAME.measurements.csv.

Examples:
  isopleth measure scan.labels.png
  isopleth measure scan.labels.png --image scan.png --ring 3
  isopleth measure truths/ --image slides/ --texture --csv classes.csv)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Measurements",
             {{"image", "PATH", "The image whose values to measure, or a folder of them",
               &image_arguments_}}},
            {"Measurements", measure_fields(options_)},
            {"Output", {{"output", "FOLDER", "Where the tables go", &folder_}, csv_field()}}};
  }

  Reads reads() const override { return Reads::labels; }

  void start(Job& job, const Arguments& arguments) override {
    check_options(options_, !image_arguments_.empty());
    if (job.reading().nodata && image_arguments_.empty())
      throw OptionError("--nodata is for the image, but there is none");
    if (folder_.ends_with(".csv")) throw OptionError("-o takes a folder; name a table with --csv");
    images_ = job.pair(image_arguments_, Partner::image);
    if (!folder_.empty()) job.name_outputs(folder_ + '/');
    TableCommand::start(job, arguments);
  }

 private:
  BatchShare share(const Job& job, int threads) const override {
    // Images are mostly larger than their labels.
    constexpr double image_bytes = 3;
    return job.share_threads(threads, tile_memory, [](const InputParts& labels) {
      return labels.size_with(image_bytes);
    });
  }

  Reply run_one(Task& task) override {
    const Input& partner = images_.partners[task.index];
    if (!partner.problem.empty()) throw Error(partner.problem);
    Table table(*this, task, "measurements");
    std::optional<OpenedFile> image;
    if (!partner.files.empty()) image = task.loader.open(partner, task.execution);
    const OpenedFile labels =
        task.loader.open_labels(task.input, image ? &*image : nullptr, task.execution);
    task.add_notices(labels.header.notices);

    MeasureOptions options = options_;
    options.geometry = labels.header.image.geometry;
    options.execution = labels.rest_of(task.execution, tile_memory);
    Reply reply{Json::object()};
    if (image) {
      const Image& header = image->header.image;
      check_same_grid(labels.source->layout().shape, options.geometry,
                      image->source->layout().shape, header.geometry,
                      "the image " + partner.path().string());
      if (header.geometry.spacing) options.geometry = header.geometry;
      options.channel_names = header.channel_names;
      task.add_notices(partner.notices);
      task.add_notices(image->header.notices);
      reply.record["image"] = partner.path().string();
    }
    const std::string unit = unit_of_lengths(options.geometry);
    const Measurements result = measure_objects(
        LabelSource(labels.source, options.execution), image ? image->source.get() : nullptr,
        options, [&](const ObjectTable& rows) { table.add(unit, rows); });
    table.finish();

    reply.record.update({{"count", result.count}, {"unit", unit}, {"csv", table.path()}});
    reply.text = printable(fmt::format("{} -> {}: {}", task.input.path().string(), table.path(),
                                       count_text(result.count, "object"))) +
                 '\n';
    add_positive_share(result.positive_share, reply);
    reply.notices = result.notices;
    return reply;
  }

  void finish(const Job& job, const Arguments& arguments,
              const std::vector<std::filesystem::path>& /*written*/) override {
    if (job.inputs().size() > 1) print_unpaired(arguments, images_);
  }

  MeasureOptions options_;
  std::vector<std::string> image_arguments_;
  std::string folder_;
  Pairing images_;
};

}  // namespace

std::unique_ptr<Command> measure_command() {
  return std::make_unique<MeasureCommand>();
}

}  // namespace isopleth::cli
