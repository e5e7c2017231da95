#include "workflow/memory_limit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "image/driver.hpp"
#include "io/limits.hpp"
#include "isopleth/error.hpp"
#include "segment/methods.hpp"
#include "segment/survey.hpp"

namespace isopleth {
namespace {

double chosen_memory_limit() {
  constexpr double default_limit = 256e6;
  const char* text = std::getenv("ISOPLETH_MEMORY");  // NOLINT(concurrency-mt-unsafe)
  if (text == nullptr || *text == '\0') return std::min(default_limit, installed_memory() / 2);
  char* end = nullptr;
  const double megabytes = std::strtod(text, &end);
  if (*end != '\0' || !(megabytes > 0)) {
    throw OptionError(fmt::format("ISOPLETH_MEMORY is '{}'; give megabytes, such as 1000", text));
  }
  return std::min(megabytes * 1e6, installed_memory());
}

}  // namespace

Execution MemoryBudget::limit(Execution execution, double bytes_per_thread) const {
  execution.threads =
      worker_count(execution.threads, std::clamp<double>(threads / bytes_per_thread, 2, INT_MAX));
  return execution;
}

MemoryBudget memory_budget() {
  const double limit = chosen_memory_limit();
  // The rest is for the program itself, and for what the allocator keeps.
  return {.whole_images = 0.45 * limit,
          .cache = 0.25 * limit,
          .open_blocks = 0.1 * limit,
          .threads = 0.4 * limit};
}

void require_memory(double bytes, const Shape& shape, std::string_view remedy) {
  try {
    check_fits_memory(bytes, shape);
  } catch (const Error& shortage) {
    throw Error(fmt::format("{}; {}", shortage.what(), remedy));
  }
}

double fitting_memory(const SegmentOptions& options) {
  // A sparse hash map, and the sorted lists that it is merged through.
  constexpr double bytes_per_cell = 400;
  const int k = options.k.value_or(static_cast<int>(options.centers.size()));
  return tile_memory + bytes_per_cell * summary_capacity(choose_method(options), 3, k);
}

}  // namespace isopleth
