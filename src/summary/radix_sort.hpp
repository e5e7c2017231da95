#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace isopleth {

struct KeyedIndex {
  std::uint64_t key;
  std::uint64_t index;
};

/// Sorts by key, several times faster than std::sort on the sizes that summaries have.
void radix_sort(std::vector<KeyedIndex>& items);

/// The same, with equal keys in the lexicographic order of `rows[index]`.
template <class Rows>
void radix_sort(std::vector<KeyedIndex>& items, const Rows& rows) {
  radix_sort(items);
  for (auto first = items.begin(), last = first; first != items.end(); first = last) {
    while (last != items.end() && last->key == first->key) ++last;
    if (last - first == 1) continue;
    std::sort(first, last, [&](const KeyedIndex& a, const KeyedIndex& b) {
      return std::ranges::lexicographical_compare(rows[a.index], rows[b.index]);
    });
  }
}

}  // namespace isopleth
