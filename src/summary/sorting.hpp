#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace isopleth {

struct KeyedIndex {
  std::uint64_t key;
  std::uint64_t index;
};

/// Sorts by key, several times faster than std::sort on the sizes that summaries have.
void radix_sort(std::vector<KeyedIndex>& items);

/// Finds a place among ascending numbers. Equal slices of their range leave a binary search a
/// step or none.
class SortedIndex {
 public:
  SortedIndex(std::vector<double> numbers, std::ptrdiff_t slices)
      : numbers_(std::move(numbers)), last_slice_(slices), before_slice_(slices + 2) {
    if (numbers_.size() > 1) {
      origin_ = numbers_.front();
      scale_ = last_slice_ / (numbers_.back() - origin_);
    }
    for (const double number : numbers_) ++before_slice_[slice(number) + 1];
    for (std::size_t i = 1; i < before_slice_.size(); ++i) before_slice_[i] += before_slice_[i - 1];
  }

  int count_below(double value) const {
    const int part = slice(value);
    int below = before_slice_[part];
    for (int count = before_slice_[part + 1] - below; count > 0; count /= 2) {
      below += numbers_[below + count / 2] < value ? count - count / 2 : 0;
    }
    return below;
  }

 private:
  // It never falls as the value rises, and takes NaN.
  int slice(double value) const {
    return static_cast<int>(std::min(last_slice_, std::max(0.0, (value - origin_) * scale_)));
  }

  std::vector<double> numbers_;
  double origin_ = 0;
  double scale_ = 0;
  double last_slice_;
  std::vector<int> before_slice_;
};

}  // namespace isopleth
