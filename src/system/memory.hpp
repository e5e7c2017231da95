#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace isopleth {

inline constexpr std::size_t huge_page = std::size_t{2} << 20;

/// The bytes that the machine has, or the fewer that a container, a job or `ulimit` allows.
double installed_memory();
bool fits_memory(double bytes);
/// Throws Error unless they fit. `what` is a plural, such as "contents".
void check_fits_memory(double bytes, std::string_view what);
/// Such as "1.5 GB".
std::string byte_count_text(double bytes);

// The rest only saves time or memory, and does nothing where the system has no such setting.

/// `start` is a multiple of `huge_page`.
void prefer_huge_pages(void* start, std::size_t size);

/// For a command that works through many small files. Keep the result until it ends.
std::shared_ptr<void> keep_heap_ready();

/// For a command that streams a large file within a limit on memory.
void keep_heap_compact();

}  // namespace isopleth
