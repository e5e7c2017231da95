#include <fmt/format.h>

#include "cli/command.hpp"
#include "extract/options.hpp"

namespace isopleth::cli {
namespace {

Reply extraction_reply(const Extraction& found, const Geometry& geometry) {
  Reply reply{{{"pixels", found.pixels}, {"area", nullptr}, {"unit", nullptr}, {"box", found.box}},
              fmt::format("{} pixels", found.pixels),
              found.notices};
  if (const std::optional<double> area = found.area(geometry)) {
    reply.record["area"] = json_number(*area);
    reply.record["unit"] = geometry.unit;
    reply.text += fmt::format(", area {:.6g}", *area);
    if (!geometry.unit.empty()) reply.text += fmt::format(" {}²", geometry.unit);
  }
  if (found.pixels > 0) reply.text += fmt::format(", in the box {}", fmt::join(found.box, ","));
  return reply;
}

class ExtractCommand : public OutlineCommand {
 public:
  std::string_view summary() const override {
    return "Cut out the object or lesion in a box or at a point, as a 0/1 mask";
  }

  std::string details() const override {
    return R"(X is the column and Y the row, from 0 at the top left. A box gives the better result: draw it
around the whole object, with a little room. Results on medical images are for research.

Examples:
  isopleth extract photo.jpg --box 40,30,120,90
  isopleth extract scan.png --point 64,48 -o lesion.png
  isopleth extract volume.nii.gz --page 12 --box 8,8,20,20 --method makm)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Object", extract_fields(options_)}, {"Output", output_fields()}};
  }

  void start(Job& job, const Arguments& arguments) override {
    check_options(options_);
    OutlineCommand::start(job, arguments);
  }

 private:
  Image find_labels(const Image& image, const Execution& execution, Reply& reply) const override {
    ExtractOptions options = options_;
    options.execution = execution;
    const Extraction found = extract(image.view(), options);
    reply = extraction_reply(found, image.geometry);
    return found.mask;
  }

  ExtractOptions options_;
};

}  // namespace

std::unique_ptr<Command> extract_command() {
  return std::make_unique<ExtractCommand>();
}

}  // namespace isopleth::cli
