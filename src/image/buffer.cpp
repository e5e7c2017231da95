#include "image/buffer.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>

#include "image/divide_up.hpp"
#endif

namespace isopleth {

std::shared_ptr<std::byte> allocate_buffer(std::size_t size) {
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t huge_page = std::size_t{2} << 20;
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
#ifdef MADV_HUGEPAGE
  if (huge) madvise(start, rounded, MADV_HUGEPAGE);
#endif
#ifdef ASAN_POISON_MEMORY_REGION
  // The slack would hide small overruns from the address sanitizer.
  ASAN_POISON_MEMORY_REGION(block.get(), rounded + alignment);
  ASAN_UNPOISON_MEMORY_REGION(start, size);
#endif
  return {block, static_cast<std::byte*>(start)};
}

}  // namespace isopleth
