#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "cli/command.hpp"
#include "extract/options.hpp"
#include "io/resolution.hpp"
#include "report/pictures.hpp"

namespace isopleth::cli {
namespace {

Reply extraction_reply(const Extraction& found, const Geometry& geometry) {
  const std::optional<double> area = found.area(geometry);
  const std::optional<double> milliliters = in_milliliters(found.volume, geometry);
  const std::vector<std::int64_t> box = box_numbers(found);
  Reply reply{
      {{"pixels", found.pixels},
       {"area", json_number(area.value_or(NAN))},
       {"volume", json_number(found.volume.value_or(NAN))},
       {"milliliters", json_number(milliliters.value_or(NAN))},
       {"diameter", json_number(found.diameter)},
       {"unit", nullptr},
       {"box", box}},
      fmt::format("{} {}", found.pixels, found.mask.shape().depth > 1 ? "voxels" : "pixels"),
      found.notices};
  if (geometry.spacing) reply.record["unit"] = geometry.unit;
  const auto tell = [&](std::string_view name, double size, std::string_view power) {
    reply.text += fmt::format(", {} {:.6g}", name, size);
    if (geometry.spacing && !geometry.unit.empty())
      reply.text += fmt::format(" {}{}", geometry.unit, power);
  };
  if (area) tell("area", *area, "²");
  if (found.volume) tell("volume", *found.volume, "³");
  if (milliliters && *milliliters >= 0.001) reply.text += fmt::format(" ({:.4g} mL)", *milliliters);
  if (found.pixels == 0) return reply;
  tell("longest diameter", found.diameter, "");
  reply.text += fmt::format(", in the box {}", fmt::join(box, ","));
  return reply;
}

class ExtractCommand : public OutlineCommand {
 public:
  std::string_view summary() const override {
    return "Outline and measure the object or lesion in a box or at a point";
  }

  std::string details() const override {
    return R"(X is the column, Y the row and Z the slice, from 0. A box gives the better result: draw it around
the whole object, with a little room. Without one, the first point finds the object. All other
marks correct it near them. Results on medical images are for research.

Examples:
  isopleth extract photo.jpg --box 40,30,120,90
  isopleth extract scan.png --point 64,48 --outside 80,52 -o lesion.png
  isopleth extract volume.nii.gz --box 8,8,4,20,20,10)";
  }

  std::vector<OptionGroup> options() override {
    return {{"Object", arguments_.fields()}, {"Output", output_fields()}};
  }

  void start(Job& job, const Arguments& arguments) override {
    options_ = arguments_.options();
    OutlineCommand::start(job, arguments);
  }

 private:
  Image find_labels(const Image& image, const Execution& execution, Reply& reply) const override {
    ExtractOptions options = options_;
    options.geometry = image.geometry;
    options.execution = execution;
    const Extraction found = extract(image.view(), options);
    reply = extraction_reply(found, image.geometry);
    return found.mask;
  }

  Image picture_of(const Image& image, const Image& labels, int threads) const override {
    return object_picture(image, labels, {threads});
  }

  ExtractArguments arguments_;
  ExtractOptions options_;
};

}  // namespace

std::unique_ptr<Command> extract_command() {
  return std::make_unique<ExtractCommand>();
}

}  // namespace isopleth::cli
