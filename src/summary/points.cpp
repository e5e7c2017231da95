#include "summary/points.hpp"

#include <algorithm>
#include <numeric>

namespace isopleth {

std::array<double, 4> tail_limits(const Points& points, double share) {
  std::vector<std::size_t> order(points.values.size());
  std::iota(order.begin(), order.end(), 0);
  if (points.channels > 1) {
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return points.values[i]; });
  }
  const double total = points.total_weight();
  const auto past_tail = [&](auto place) {
    for (double left = share * total * points.channels;; ++place) {
      left -= points.weights[*place / points.channels];
      if (left < 0) return points.values[*place];
    }
  };
  return {points.values[order.front()], past_tail(order.begin()), past_tail(order.rbegin()),
          points.values[order.back()]};
}

}  // namespace isopleth
