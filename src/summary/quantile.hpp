#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace isopleth {

/// The value at `share` of the way from the lowest to the highest by rank, rounded down; 0 if there
/// are none.
template <class T>
T quantile(std::vector<T> values, double share) {
  if (values.empty()) return 0;
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace isopleth
