#include "cli/command.hpp"
#include "regions/options.hpp"

namespace isopleth::cli {
namespace {

class RegionsCommand : public OutlineCommand {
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
    return {{"Regions", region_fields(options_)}, {"Output", output_fields()}};
  }

  void start(Job& job, const Arguments& arguments) override {
    check_options(options_);
    OutlineCommand::start(job, arguments);
  }

 private:
  Image find_labels(const Image& image, const Execution& execution, Reply& reply) const override {
    const Regions found = regions(image.view(), {options_.n, execution});
    reply = {{{"count", found.count()}, {"sizes", found.sizes}},
             count_text(found.count(), "region"),
             found.notices};
    return found.labels;
  }

  RegionOptions options_;
};

}  // namespace

std::unique_ptr<Command> regions_command() {
  return std::make_unique<RegionsCommand>();
}

}  // namespace isopleth::cli
