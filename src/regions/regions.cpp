#include "isopleth/regions.hpp"

#include <fmt/core.h>

#include "image/pixel_type.hpp"
#include "regions/find_regions.hpp"
#include "regions/options.hpp"

namespace isopleth {

Regions regions(const ImageView& image, const RegionOptions& options) {
  check_options(options);
  require_one_slice(image.shape, "regions");
  if (image.shape.pixels() == 0) return {Image(PixelType::uint8, image.shape)};
  const Runs runs = find_regions(image, options.n, options.execution);

  const PixelType type = label_type(runs.count);
  Regions result{Image(type, image.shape), label_sizes(runs)};
  result.sizes.erase(result.sizes.begin());
  paint_runs(runs, type, result.labels.bytes().data(), options.execution);

  if (result.count() == 0) {
    result.notices.emplace_back("all pixels are left out, so there are no regions");
  } else if (options.n && result.count() != *options.n) {
    result.notices.push_back(fmt::format(
        "found {} instead of {} regions: {}", result.count(), *options.n,
        result.count() < *options.n ? "the image has no more edges to follow"
                                    : "left-out pixels cut the image into separate pieces"));
  }
  return result;
}

}  // namespace isopleth
