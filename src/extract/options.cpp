#include "extract/options.hpp"

#include <fmt/format.h>

#include "isopleth/error.hpp"
#include "segment/methods.hpp"

namespace isopleth {

OptionFields extract_fields(ExtractOptions& options) {
  return {
      {"box", "X,Y,W,H", "A box around the object: left column, top row, width, height",
       &options.box},
      {"point", "X,Y", "Or the column and row of a pixel well inside it", &options.point},
      {"method", "NAME", "Tell colors apart by this method's classes, such as makm",
       &options.method},
  };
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

}  // namespace isopleth
