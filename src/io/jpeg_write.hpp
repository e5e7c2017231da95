#pragma once

#include <string>

#include "isopleth/image.hpp"

namespace isopleth {

/// A 2-D uint8 picture, gray or RGB, as a JPEG: for showing, as it does not keep the values.
std::string jpeg_bytes(const Image& picture);

}  // namespace isopleth
