#include "image/tile.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "system/memory.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

namespace isopleth {

std::shared_ptr<std::byte> allocate_buffer(std::size_t size) {
  constexpr std::size_t cache_line = 64;
  // First touch of small pages costs more than labeling them.
  const bool huge = size >= huge_page / 2;
  const std::size_t alignment = huge ? huge_page : cache_line;
  if (size > SIZE_MAX - 2 * alignment) throw std::bad_alloc();
  const std::size_t rounded = divide_up(size, alignment) * alignment;

  // Plain malloc, unlike aligned_alloc, hands a block just freed back without new page faults.
  std::shared_ptr<void> block(std::malloc(rounded + alignment), std::free);
  if (!block) throw std::bad_alloc();
  void* start = block.get();
  std::size_t space = rounded + alignment;
  std::align(alignment, rounded, start, space);
  if (huge) prefer_huge_pages(start, rounded);
#ifdef ASAN_POISON_MEMORY_REGION
  // The slack would hide small overruns from the address sanitizer.
  ASAN_POISON_MEMORY_REGION(block.get(), rounded + alignment);
  ASAN_UNPOISON_MEMORY_REGION(start, size);
#endif
  return {block, static_cast<std::byte*>(start)};
}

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
