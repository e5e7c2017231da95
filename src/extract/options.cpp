#include "extract/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isopleth/error.hpp"
#include "segment/methods.hpp"

namespace isopleth {

OptionFields ExtractArguments::fields() {
  return {
      {"box", "X,Y,W,H", "A box around the object; in a volume X,Y,Z,W,H,D", &box},
      {"point", "X,Y[,Z]", "A pixel in the object; may be repeated", &points},
      {"outside", "X,Y[,Z]", "A pixel that is not in it; may be repeated", &outside},
      {"method", "NAME", "Tell colors apart by this method's classes, such as makm", &method},
  };
}

ExtractOptions ExtractArguments::options() const {
  ExtractOptions options{.box = box, .inside = points, .outside = outside, .method = method};
  if (!points.empty() && !points[0].empty()) {
    options.point = points[0];
    options.inside.erase(options.inside.begin());
  }
  check_options(options);
  return options;
}

void check_options(const ExtractOptions& options) {
  const std::vector<int>& box = options.box;
  if (box.empty() && options.point.empty())
    throw OptionError("give either a box (X,Y,W,H) or a point (X,Y), or both");
  if (!box.empty() && ((box.size() != 4 && box.size() != 6) ||
                       *std::min_element(box.begin() + std::ssize(box) / 2, box.end()) < 1)) {
    throw OptionError(
        fmt::format("box is {}; it must be X,Y,W,H or X,Y,Z,W,H,D, with sides of at least 1",
                    fmt::join(box, ",")));
  }
  const auto check_point = [](std::string_view name, const std::vector<int>& point) {
    if (point.size() == 2 || point.size() == 3) return;
    throw OptionError(
        fmt::format("{} is {}; it must be X,Y or X,Y,Z", name, fmt::join(point, ",")));
  };
  if (!options.point.empty()) check_point("point", options.point);
  for (const std::vector<int>& point : options.inside) check_point("point", point);
  for (const std::vector<int>& point : options.outside) check_point("outside", point);
  choose_method({.method = options.method, .execution = options.execution});
}

std::vector<std::int64_t> box_numbers(const Extraction& found) {
  const auto [x, y, width, height] = found.box;
  if (found.mask.shape().depth == 1) return {x, y, width, height};
  return {x, y, found.slices[0], width, height, found.slices[1]};
}

}  // namespace isopleth
