#include "system/memory.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "isopleth/error.hpp"

namespace isopleth {

double installed_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX machine{.dwLength = sizeof machine};
  GlobalMemoryStatusEx(&machine);
  auto bytes = static_cast<double>(machine.ullTotalPhys);
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr);
  const DWORD limits = job.BasicLimitInformation.LimitFlags;
  if (limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY)
    bytes = std::min<double>(bytes, job.ProcessMemoryLimit);
  if (limits & JOB_OBJECT_LIMIT_JOB_MEMORY) bytes = std::min<double>(bytes, job.JobMemoryLimit);
#else
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
    }
  }
#endif
  return bytes;
}

std::string byte_count_text(double bytes) {
  for (const char* unit : {"bytes", "kB", "MB", "GB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.3g} TB", bytes);
}

bool fits_memory(double bytes) {
  // Asking for the machine's memory takes longer than reading a small image.
  constexpr double always_fits = 8e6;
  return bytes <= always_fits || bytes <= installed_memory();
}

void check_fits_memory(double bytes, std::string_view what) {
  if (fits_memory(bytes)) return;
  throw Error(fmt::format("its {} need {} of memory, and this machine has {}", what,
                          byte_count_text(bytes), byte_count_text(installed_memory())));
}

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  madvise(start, size, MADV_HUGEPAGE);
#endif
}

// NOLINTBEGIN(concurrency-mt-unsafe)
std::shared_ptr<void> keep_heap_ready() {
#ifdef __GLIBC__
  // Memory that goes back to the system after each file costs a page fault for every 4 kB of the
  // next.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  // Page faults are a fifth of the time for a small image, so the next few megabytes of the heap
  // become huge pages. The block that is returned fills the heap up to the first of them.
  constexpr std::size_t size = 3 * huge_page;
  if (char* block = static_cast<char*>(std::malloc(size + huge_page))) {
    const std::size_t gap = huge_page - reinterpret_cast<std::uintptr_t>(block) % huge_page;
    prefer_huge_pages(block + gap, size);
    void* filler = std::realloc(block, gap);
    return {filler != nullptr ? filler : block, std::free};
  }
#endif
  return nullptr;
}

void keep_heap_compact() {
#ifdef __GLIBC__
  // Threads free each other's blocks. With a heap for each, every heap would keep its own peak.
  mallopt(M_ARENA_MAX, 1);
  // Decoded blocks use the heap again and again; buffers in huge pages would leave gaps in it.
  mallopt(M_MMAP_THRESHOLD, 3 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace isopleth
