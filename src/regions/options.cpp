#include "regions/options.hpp"

#include <fmt/format.h>

#include "image/describe.hpp"
#include "isopleth/error.hpp"
#include "segment/methods.hpp"

namespace isopleth {

OptionFields region_fields(RegionOptions& options) {
  return {{"n", "N", "Number of regions; found if left out", &options.n}};
}

OptionFields extract_fields(ExtractOptions& options) {
  return {
      {"box", "X,Y,W,H", "A box around the object: left column, top row, width, height",
       &options.box},
      {"point", "X,Y", "Or the column and row of a pixel well inside it", &options.point},
      {"method", "NAME", "Tell colors apart by this method's classes, such as makm",
       &options.method},
  };
}

void check_options(const RegionOptions& options) {
  if (options.n.value_or(1) < 1)
    throw OptionError(fmt::format("n is {}; it must be at least 1", *options.n));
  choose_method({.execution = options.execution});
}

void check_options(const ExtractOptions& options) {
  const std::vector<int>& box = options.box;
  if (box.empty() == options.point.empty())
    throw OptionError("give either a box (X,Y,W,H) or a point (X,Y)");
  if (!box.empty() && (box.size() != 4 || box[2] < 1 || box[3] < 1)) {
    throw OptionError(
        fmt::format("box is {}; it must be X,Y,W,H, with a width and a height of at least 1",
                    fmt::join(box, ",")));
  }
  if (box.empty() && options.point.size() != 2)
    throw OptionError(fmt::format("point is {}; it must be X,Y", fmt::join(options.point, ",")));
  choose_method({.method = options.method, .execution = options.execution});
}

void require_one_slice(const Shape& shape, std::string_view command) {
  if (shape.depth * shape.frames <= 1) return;
  throw Error(
      fmt::format("{} works on a 2-D image, but this has the shape {}; pick one slice (of a file, "
                  "with --page N)",
                  command, describe(shape)));
}

}  // namespace isopleth
