#include "cli/outlined_reply.hpp"
#include "cli/terminal.hpp"
#include "regions/options.hpp"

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
    return outline_each(arguments, job_,
                        [&](const Image& image, const Execution& part, Reply& reply) {
                          const Regions found = regions(image.view(), {options_.n, part});
                          reply = {{{"count", found.count()}, {"sizes", found.sizes}},
                                   count_text(found.count(), "region"),
                                   found.notices};
                          return found.labels;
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
