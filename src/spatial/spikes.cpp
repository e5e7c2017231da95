#include "spatial/spikes.hpp"

namespace isopleth {

Grid<float> without_spikes(const Grid<float>& channel, const Execution& execution) {
  Grid<float> result(channel.shape());
  const std::int64_t width = channel.width();
  const std::int64_t height = channel.height();
  if (std::min(width, height) < 2) return channel.clone();
  for_ranges(channel.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t row = first; row < last; ++row) {
      const float* own = channel.row(row);
      const float* above = row % height > 0 ? own - width : own + width;
      const float* below = (row + 1) % height > 0 ? own + width : own - width;
      const auto limited = [&](std::int64_t left, std::int64_t x, std::int64_t right) {
        float low = std::min(above[x], below[x]);
        float high = std::max(above[x], below[x]);
        for (const float near :
             {above[left], above[right], own[left], own[right], below[left], below[right]}) {
          low = std::min(low, near);
          high = std::max(high, near);
        }
        return std::min(std::max(own[x], low), high);
      };
      float* __restrict out = result.row(row);
      out[0] = limited(1, 0, 1);
      for (std::int64_t x = 1; x < width - 1; ++x) out[x] = limited(x - 1, x, x + 1);
      out[width - 1] = limited(width - 2, width - 1, width - 2);
    }
  });
  return result;
}

}  // namespace isopleth
