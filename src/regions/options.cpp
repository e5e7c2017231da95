#include "regions/options.hpp"

#include <fmt/format.h>

#include "image/describe.hpp"
#include "isopleth/error.hpp"
#include "segment/methods.hpp"

namespace isopleth {

OptionFields region_fields(RegionOptions& options) {
  return {{"n", "N", "Number of regions; found if left out", &options.n}};
}

void check_options(const RegionOptions& options) {
  if (options.n.value_or(1) < 1)
    throw OptionError(fmt::format("n is {}; it must be at least 1", *options.n));
  choose_method({.execution = options.execution});
}

void require_one_slice(const Shape& shape, std::string_view command) {
  if (shape.depth * shape.frames <= 1) return;
  throw Error(
      fmt::format("{} works on a 2-D image, but this has the shape {}; pick one slice (of a file, "
                  "with --page N)",
                  command, describe(shape)));
}

}  // namespace isopleth
