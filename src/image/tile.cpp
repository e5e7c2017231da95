#include "image/tile.hpp"

#include <algorithm>

#include "image/buffer.hpp"

namespace isopleth {

Box Box::grown(std::int64_t border, const Shape& image) const {
  Box larger = *this;
  larger.y = std::max<std::int64_t>(0, y - border);
  larger.x = std::max<std::int64_t>(0, x - border);
  larger.height = std::min(image.height, y + height + border) - larger.y;
  larger.width = std::min(image.width, x + width + border) - larger.x;
  return larger;
}

Box Box::within(const Box& other) const {
  Box part = *this;
  part.y = std::max(y, other.y);
  part.x = std::max(x, other.x);
  part.height = std::min(y + height, other.y + other.height) - part.y;
  part.width = std::min(x + width, other.x + other.width) - part.x;
  return part;
}

void* Scratch::take_bytes(std::size_t size) {
  if (used_ == blocks_.size()) blocks_.emplace_back();
  Block& block = blocks_[used_++];
  if (block.size < size || !block.memory) block = {allocate_buffer(size), size};
  return block.memory.get();
}

}  // namespace isopleth
