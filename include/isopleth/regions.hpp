#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isopleth/execution.hpp"
#include "isopleth/image.hpp"

namespace isopleth {

struct RegionOptions {
  /// The number of regions. Without it, it is found.
  std::optional<int> n;

  Execution execution;
};

struct Regions {
  /// From 1 in reading order, and 0 where a pixel is left out: uint8, or wider when needed. The
  /// pixels of a region are connected by their sides.
  Image labels;
  /// The pixels in each region.
  std::vector<std::int64_t> sizes;
  /// What a user might not expect, such as another number of regions than was asked for.
  std::vector<std::string> notices;

  std::int64_t count() const { return std::ssize(sizes); }
};

/// Cuts a 2-D image into connected regions of like color and texture. Three channels are taken as
/// RGB. Throws OptionError for options that suit no image, and Error for a volume.
Regions regions(const ImageView& image, const RegionOptions& options = {});

}  // namespace isopleth
