#include "objects/spikes.hpp"

#include <cmath>
#include <limits>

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

float rounding_noise(const Grid<float>& channel, const Grid<float>& calm) {
  constexpr std::int64_t sample_size = 1 << 14;
  constexpr std::int64_t most_pixels_per_spike = 2000;
  constexpr float noise_per_step = 0.4F;
  // Salt and pepper, which is gone with the spikes, is larger.
  constexpr float largest_in_steps = 1.5F;
  float step = std::numeric_limits<float>::max();
  std::int64_t pixels = 0;
  std::vector<float> spikes;
  for (std::int64_t row = 0; row < channel.rows(); row += std::ssize(channel) / sample_size + 1) {
    const float* values = channel.row(row);
    const float* limited = calm.row(row);
    for (std::int64_t x = 1; x < channel.width(); ++x) {
      const float difference = std::abs(values[x] - values[x - 1]);
      step = std::min(step, difference > 0 ? difference : step);
      if (values[x] != limited[x]) spikes.push_back(std::abs(values[x] - limited[x]));
    }
    pixels += channel.width();
  }
  const auto small =
      std::ranges::count_if(spikes, [&](float spike) { return spike < largest_in_steps * step; });
  const bool is_noise =
      small * most_pixels_per_spike > pixels && 3 * small > 2 * std::ssize(spikes);
  return is_noise ? noise_per_step * step : 0;
}

}  // namespace isopleth
