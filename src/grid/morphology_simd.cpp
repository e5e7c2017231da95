// Dilation and erosion with a box: sliding extremes of rows.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "grid/row_line.hpp"
#include "grid/separable.hpp"
#include "image/simd.hpp"
#include "image/tile.hpp"
#include "isopleth/image.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "grid/morphology_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isopleth::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void pick_from_rows(const float* a, const float* b, std::size_t count, bool larger, float* out) {
  const hn::ScalableTag<float> tag;
  std::size_t i = 0;
  for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
    const auto first = hn::LoadU(tag, a + i);
    const auto second = hn::LoadU(tag, b + i);
    hn::StoreU(larger ? hn::Max(first, second) : hn::Min(first, second), tag, out + i);
  }
  for (; i < count; ++i) out[i] = larger ? std::max(b[i], a[i]) : std::min(b[i], a[i]);
}

}  // namespace isopleth::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isopleth {
namespace {

/// `out[i]` is the larger, or else the smaller, of `a[i]` and `b[i]`. `out` may be `a`, with `b`
/// further on in the same row.
void extreme_of_rows(const float* a, const float* b, std::size_t count, bool larger, float* out) {
  ISOPLETH_DISPATCH(pick_from_rows)(a, b, count, larger, out);
}

// Each step doubles the window, in a row that stays in the cache.
Grid<float> slide_along_rows(const Grid<float>& grid, std::int64_t reach, bool larger,
                             const Execution& execution) {
  const std::int64_t width = grid.width();
  const std::int64_t window = 2 * reach + 1;
  Grid<float> result(grid.shape());
  for_ranges(grid.rows(), width, execution, [&](std::int64_t first, std::int64_t last) {
    std::vector<float> padded(width + 2 * reach);
    float* line = padded.data();
    for (std::int64_t row = first; row < last; ++row) {
      const float* values = grid.row(row);
      std::fill_n(line, reach, values[0]);
      std::fill_n(std::copy_n(values, width, line + reach), reach, values[width - 1]);
      std::int64_t covered = 1;
      for (; 2 * covered < window; covered *= 2)
        extreme_of_rows(line, line + covered, padded.size() - 2 * covered + 1, larger, line);
      extreme_of_rows(line, line + window - covered, width, larger, result.row(row));
    }
  });
  return result;
}

// Van Herk's method: the windows of a block of rows all hold one row, from which running extremes
// go out both ways.
Grid<float> slide_across_rows(const Grid<float>& grid, int axis, std::int64_t reach, bool larger,
                              const Execution& execution) {
  const std::int64_t width = grid.width();
  const std::int64_t length = length_of(grid.shape(), axis);
  const std::int64_t window = 2 * reach + 1;
  const std::int64_t blocks = divide_up(length, window);
  Grid<float> result(grid.shape());
  const auto slide_block = [&](const RowLine& line, std::int64_t start, float* running) {
    const auto in = [&](std::int64_t place) {
      return grid.row(line.row(std::clamp<std::int64_t>(place, 0, length - 1), grid.height()));
    };
    const auto out = [&](std::int64_t place) { return result.row(line.row(place, grid.height())); };
    const std::int64_t end = std::min(start + window, length);
    std::copy_n(in(start + reach), width, running);
    for (std::int64_t place = start + window - 1; place >= start; --place) {
      extreme_of_rows(running, in(place - reach), width, larger, running);
      if (place < end) std::copy_n(running, width, out(place));
    }
    std::copy_n(in(start + reach), width, running);
    for (std::int64_t place = start + 1; place < end; ++place) {
      extreme_of_rows(running, in(place + reach), width, larger, running);
      extreme_of_rows(out(place), running, width, larger, out(place));
    }
  };
  for_ranges(grid.rows() / length * blocks, window * width, execution,
             [&](std::int64_t first, std::int64_t last) {
               std::vector<float> running(width);
               RowLine line(grid.shape(), axis, 0);
               for (std::int64_t task = first; task < last; ++task) {
                 line.across = task / blocks;
                 slide_block(line, task % blocks * window, running.data());
               }
             });
  return result;
}

Grid<float> slide_window(const Grid<float>& grid, Reach reach, bool larger,
                         const Execution& execution) {
  for (const int axis : {axis_z, axis_y, axis_x})
    reach[axis] = std::clamp<std::int64_t>(reach[axis], 0, length_of(grid.shape(), axis) - 1);
  Grid<float> result = slide_along_rows(grid, reach[axis_x], larger, execution);
  for (const int axis : {axis_y, axis_z}) {
    if (reach[axis] > 0) result = slide_across_rows(result, axis, reach[axis], larger, execution);
  }
  return result;
}

}  // namespace

Grid<float> sliding_maximum(const Grid<float>& grid, const Reach& reach,
                            const Execution& execution) {
  return slide_window(grid, reach, true, execution);
}

Grid<float> sliding_minimum(const Grid<float>& grid, const Reach& reach,
                            const Execution& execution) {
  return slide_window(grid, reach, false, execution);
}

Mask pixels_above(const Grid<float>& grid, float threshold) {
  Mask mask(grid.shape());
  std::ranges::transform(grid, mask.begin(),
                         [threshold](float value) { return value > threshold; });
  return mask;
}

Mask eroded(const Mask& mask, const Reach& reach, const Execution& execution) {
  if (std::ranges::find(mask, 0) == mask.end()) return mask.clone();
  Grid<float> inside(mask.shape());
  std::ranges::copy(mask, inside.begin());
  return pixels_above(sliding_minimum(inside, reach, execution), 0);
}

}  // namespace isopleth
#endif
