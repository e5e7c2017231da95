#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "isopleth/image.hpp"

namespace isopleth {

/// An image as an array: its lengths in NumPy order, and a letter of "tzyxc" for each.
/// Frames, depth and channels are left out where there is only one.
struct ArrayShape {
  std::vector<std::int64_t> lengths;
  std::string axes;
};

ArrayShape array_shape(const Shape& shape, int channels = 1);

/// Such as "480 x 640".
std::string describe(const Shape& shape, int channels = 1);

}  // namespace isopleth
