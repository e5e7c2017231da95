#include "summary/sorting.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

namespace isopleth {
namespace {

constexpr std::size_t insertion_limit = 32;
constexpr int most_bucket_bits = 16;

void insertion_sort(std::span<KeyedIndex> items) {
  for (std::size_t i = 1; i < items.size(); ++i) {
    const KeyedIndex item = items[i];
    std::size_t place = i;
    for (; place > 0 && items[place - 1].key > item.key; --place) items[place] = items[place - 1];
    items[place] = item;
  }
}

// Leaves the items in order but for runs of at most `insertion_limit`.
void sort_into_buckets(std::span<KeyedIndex> items, KeyedIndex* spare) {
  if (items.size() <= insertion_limit) return;
  std::uint64_t low = items[0].key;
  std::uint64_t high = low;
  for (const KeyedIndex& item : items) {
    low = std::min(low, item.key);
    high = std::max(high, item.key);
  }
  if (low == high) return;
  const int bits = std::min<int>(most_bucket_bits, std::bit_width(items.size()) + 1);
  const int shift = std::max<int>(0, static_cast<int>(std::bit_width(high - low)) - bits);

  std::vector<std::uint32_t> ends(((high - low) >> shift) + 1);
  for (const KeyedIndex& item : items) ++ends[(item.key - low) >> shift];
  const std::uint32_t fullest = *std::ranges::max_element(ends);
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::uint32_t{0});
  for (const KeyedIndex& item : items) spare[ends[(item.key - low) >> shift]++] = item;
  std::copy_n(spare, items.size(), items.begin());

  if (fullest <= insertion_limit) return;
  std::uint32_t start = 0;
  for (const std::uint32_t end : ends) {
    if (end - start > insertion_limit) sort_into_buckets(items.subspan(start, end - start), spare);
    start = end;
  }
}

}  // namespace

void radix_sort(std::vector<KeyedIndex>& items) {
  std::vector<KeyedIndex> spare(items.size());
  sort_into_buckets(items, spare.data());
  insertion_sort(items);
}

}  // namespace isopleth
