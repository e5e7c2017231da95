#include <fmt/core.h>

#include "api/region_options.hpp"
#include "cli/outlined_reply.hpp"

namespace isopleth::cli {
namespace {

class RegionsCommand : public Command {
 public:
  std::string_view summary() const override {
    return "Cut each photograph into connected regions of like color and texture";
  }

  std::string details() const override {
    return R"(Examples:
  isopleth regions photo.jpg
  isopleth regions photo.jpg -n 40 -o parts.png
  isopleth regions volume.nii.gz --page 12)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Regions", region_fields(options_)},
            {"Reading", input_fields(job_.reading)},
            {"Output", output_fields(job_)}};
  }

  int run(const Arguments& arguments) override {
    check_options(options_);
    const std::vector<Input> inputs =
        list_inputs(arguments.inputs, job_.reading.stack, job_.reading.series);
    const FileOutliner outliner(job_, inputs);
    return reply_to_each(arguments, inputs, [&](std::size_t index, const Execution& execution) {
      Regions found;
      const auto find = [&](const ImageView& image, const Execution& part) {
        found = regions(image, {options_.n, part});
        return found.labels;
      };
      const OutlinedFile file = outliner.run(index, find, execution);
      return outlined_reply(
          inputs[index], file,
          {{{"count", found.count()}, {"sizes", found.sizes}},
           fmt::format("{} region{}", found.count(), found.count() == 1 ? "" : "s"),
           found.notices});
    });
  }

 private:
  RegionOptions options_;
  OutlinedJob job_;
};

}  // namespace

std::unique_ptr<Command> regions_command() {
  return std::make_unique<RegionsCommand>();
}

}  // namespace isopleth::cli
