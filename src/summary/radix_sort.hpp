#pragma once

#include <cstdint>
#include <vector>

namespace isopleth {

struct KeyedIndex {
  std::uint64_t key;
  std::uint64_t index;
};

/// Sorts by key, several times faster than std::sort on the sizes that summaries have.
void radix_sort(std::vector<KeyedIndex>& items);

}  // namespace isopleth
