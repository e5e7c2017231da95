#include "image/describe.hpp"

namespace isopleth {

ArrayShape array_shape(const Shape& shape, int channels) {
  ArrayShape array;
  const auto add = [&](char axis, std::int64_t length, bool present) {
    if (!present) return;
    array.lengths.push_back(length);
    array.axes += axis;
  };
  add('t', shape.frames, shape.frames != 1);
  add('z', shape.depth, shape.depth != 1);
  add('y', shape.height, true);
  add('x', shape.width, true);
  add('c', channels, channels != 1);
  return array;
}

std::string describe(const Shape& shape, int channels) {
  std::string text;
  for (const std::int64_t length : array_shape(shape, channels).lengths) {
    text += (text.empty() ? "" : " x ") + std::to_string(length);
  }
  return text;
}

}  // namespace isopleth
