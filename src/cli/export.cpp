#include <fmt/core.h>

#include <sstream>

#include "cli/command.hpp"
#include "cli/summaries.hpp"
#include "workflow/export_files.hpp"

namespace isopleth::cli {
namespace {

class ExportCommand : public BatchCommand {
 public:
  std::string_view summary() const override {
    return "Write labels for QGIS, QuPath, Fiji, 3D Slicer or a DICOM viewer";
  }

  std::string details() const override {
    return R"(INPUT is any tool's label map, or a folder of them. Labels keep their numbers. 0 is no label,
unless the file or --nodata names another value.

Formats:
  geojson   outlines in pixels for QuPath, or in longitude and latitude for a map
  gpkg      outlines in the map's own coordinates
  zip       ImageJ ROIs
  seg.nrrd  segments for 3D Slicer
  dcm       a DICOM segmentation of the series given as --image; it names the patient

Examples:
  isopleth export scan.labels.png -o scan.geojson
  isopleth export scan.labels.png -o scan.seg.nrrd --names dark,bright
  isopleth export truths/ --format zip -o rois/)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Labels",
             {{"image", "PATH", "The image that the labels belong to, or a folder of them",
               &image_arguments_},
              {"names", "A,B,7=C", "What to call the labels, from 1 on or by number", &names_}}},
            {"Output",
             {{"output", "OUT", "A file, whose extension is the format; with --format, a folder",
               &output_},
              {"format", "NAME", "Write NAME.FORMAT for each input", &format_}}}};
  }

  Reads reads() const override { return Reads::labels; }

  void start(Job& job, const Arguments& /*arguments*/) override {
    std::vector<std::string> names;
    std::istringstream list(names_);
    for (std::string name; std::getline(list, name, ',');) names.push_back(name);
    options_.names = parse_label_names(names);
    options_.nodata = job.reading().nodata;
    if (format_.starts_with('.')) format_.erase(0, 1);
    if (format_.empty() && output_.empty())
      throw OptionError("name the output, as in -o cells.geojson, or give --format");
    if (format_.empty() && (job.inputs().size() > 1 || output_.ends_with('/')))
      throw OptionError("for a folder of outputs give --format, as in --format zip -o rois/");
    if (export_format(format_.empty() ? output_ : '.' + format_).needs_series &&
        image_arguments_.empty())
      throw OptionError("a .dcm refers to a DICOM series, so give its folder or file as --image");
    if (!format_.empty() && output_.ends_with('.' + format_)) {
      if (job.inputs().size() > 1) throw OptionError("-o names one file; name a folder");
      format_.clear();
    }
    if (!format_.empty() && !output_.empty())
      job.name_outputs((std::filesystem::path(output_) / "").string());
    images_ = job.pair(image_arguments_, Partner::image);
  }

 private:
  BatchShare share(const Job& job, int threads) const override {
    return job.share_threads(threads, tile_memory);
  }

  Reply run_one(Task& task) override {
    const Input& image = images_.partners[task.index];
    if (!image.problem.empty()) throw Error(image.problem);
    const std::filesystem::path path = format_.empty()
                                           ? std::filesystem::path(output_)
                                           : task.job.names().beside(task.index, format_, "");
    ExportOptions options = options_;
    options.execution = task.execution;
    const auto open = [&](const OpenedFile* grid, const Execution& execution) {
      return task.loader.open_labels(task.input, grid, execution);
    };
    const Exported done =
        add_export(task.outputs, path, task.loader, open, image, options, Marked::yes);
    task.add_notices(image.notices);

    const std::string headline = fmt::format("{} -> {}: {}", task.input.path().string(),
                                             path.string(), count_text(done.count, "label"));
    Reply reply{{{"output", path.string()}, {"count", done.count}},
                printable(headline) + '\n',
                done.notices};
    if (!image.files.empty()) reply.record["image"] = image.path().string();
    return reply;
  }

  void finish(const Job& job, const Arguments& arguments,
              const std::vector<std::filesystem::path>& /*written*/) override {
    if (job.inputs().size() > 1) print_unpaired(arguments, images_);
  }

  ExportOptions options_;
  std::vector<std::string> image_arguments_;
  std::string names_;
  std::string output_;
  std::string format_;
  Pairing images_;
};

}  // namespace

std::unique_ptr<Command> export_command() {
  return std::make_unique<ExportCommand>();
}

}  // namespace isopleth::cli
