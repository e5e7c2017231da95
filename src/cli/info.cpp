#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "cli/command.hpp"
#include "image/describe.hpp"
#include "image/driver.hpp"
#include "io/georeference.hpp"

namespace isopleth::cli {
namespace {

std::int64_t count_left_out(const TileSource& source, const Execution& execution) {
  const auto count = [&](std::int64_t& total, const Box& box, Scratch& scratch) {
    if (const std::uint8_t* valid = source.read(box, scratch).valid)
      total += std::count(valid, valid + box.pixels(), 0);
  };
  const auto parts =
      TilePass(source.layout(), execution).scan([] { return std::int64_t{0}; }, count);
  return std::accumulate(parts.begin(), parts.end(), std::int64_t{0});
}

Reply describe_file(const Input& input, const OpenedFile& opened, const Execution& execution) {
  const ImageFile& file = opened.header;
  const Image& image = file.image;
  const Shape& shape = opened.source->layout().shape;
  const ArrayShape array = array_shape(shape, image.channels());
  const std::int64_t excluded = count_left_out(*opened.source, execution);
  Reply reply{{{"format", file.format},
               {"shape", array.lengths},
               {"axes", array.axes},
               {"channels", image.channels()},
               {"type", name_of(image.type())},
               {"spacing", nullptr},
               {"unit", nullptr},
               {"nodata", nullptr},
               {"excluded", excluded}},
              fmt::format("{}: {}, {} ({}), {}\n", printable(input.path().string()), file.format,
                          describe(shape, image.channels()), fmt::join(array.axes, ", "),
                          name_of(image.type())),
              file.notices};
  const Geometry& geometry = image.geometry;
  if (geometry.spacing) {
    const std::vector<double> spacing(geometry.spacing->begin() + (shape.depth == 1 ? 1 : 0),
                                      geometry.spacing->end());
    reply.record["spacing"] = spacing;
    if (!geometry.unit.empty()) reply.record["unit"] = geometry.unit;
    reply.text +=
        fmt::format("  spacing: {:.6g} {}\n", fmt::join(spacing, " x "), printable(geometry.unit));
  }
  if (geometry.affine) {
    reply.record["affine"] = *geometry.affine;
    reply.record["affine"].push_back({0, 0, 0, 1});
    for (const auto& row : *geometry.affine) {
      reply.text +=
          fmt::format("  {:<14}{:10.4f}\n", &row == geometry.affine->data() ? "affine (RAS):" : "",
                      fmt::join(row, " "));
    }
  }
  if (!geometry.slice_positions.empty()) reply.record["slice_positions"] = geometry.slice_positions;
  if (const auto code = geometry.georeference ? epsg_code(*geometry.georeference) : std::nullopt) {
    reply.record["crs"] = fmt::format("EPSG:{}", *code);
    reply.text += fmt::format("  crs: EPSG:{}\n", *code);
  }
  if (!image.channel_names.empty()) {
    reply.record["channel_names"] = image.channel_names;
    const std::string names = fmt::format("{}", fmt::join(image.channel_names, ", "));
    reply.text += fmt::format("  channels: {}\n", printable(names));
  }
  if (image.nodata) {
    reply.record["nodata"] = std::isnan(*image.nodata) ? Json("nan") : json_number(*image.nodata);
    reply.text += fmt::format("  nodata: {}\n", *image.nodata);
  }
  if (excluded > 0) reply.text += fmt::format("  left out: {} pixels\n", excluded);
  return reply;
}

class InfoCommand : public BatchCommand {
 public:
  std::string_view summary() const override {
    return "Show how files are read: shape, axes, type, spacing, nodata";
  }

  std::string details() const override {
    return "Examples:\n  isopleth info scan.png\n  isopleth info slides/ --json";
  }

  std::vector<OptionGroup> options() override { return {}; }

  Reads reads() const override { return Reads::outputs_too; }
  void start(Job& /*job*/, const Arguments& /*arguments*/) override {}

 private:
  BatchShare share(const Job& job, int threads) const override {
    return job.share_threads(threads, tile_memory);
  }

  Reply run_one(Task& task) override {
    const OpenedFile file = task.loader.open(task.input, task.execution);
    return describe_file(task.input, file, file.rest_of(task.execution, tile_memory));
  }
};

}  // namespace

std::unique_ptr<Command> info_command() {
  return std::make_unique<InfoCommand>();
}

}  // namespace isopleth::cli
