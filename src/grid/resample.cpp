#include "grid/resample.hpp"

#include <cmath>

#include "grid/rows.hpp"
#include "image/divide_up.hpp"

namespace isopleth {
namespace {

// For each new pixel along an axis, the weights of `taps` old pixels that follow each other.
struct ResamplingTaps {
  ResamplingTaps(std::int64_t from, std::int64_t to)
      : taps(std::min(from, to > from ? 2 : divide_up(from, to) + (from % to == 0 ? 0 : 1))),
        first(to),
        weights(to * taps) {
    const double ratio = static_cast<double>(from) / static_cast<double>(to);
    // Linear interpolation is the mean over a window as wide as one old pixel.
    const double window = std::max(ratio, 1.0);
    for (std::int64_t i = 0; i < to; ++i) {
      const double start = std::clamp((static_cast<double>(i) + 0.5) * ratio - window / 2, 0.0,
                                      static_cast<double>(from) - window);
      first[i] = std::min(static_cast<std::int64_t>(start), from - taps);
      for (std::int64_t k = 0; k < taps; ++k) {
        const auto left = static_cast<double>(first[i] + k);
        const double shared = std::min(left + 1, start + window) - std::max(left, start);
        weights[i * taps + k] = static_cast<float>(std::max(shared, 0.0) / window);
      }
    }
  }

  std::span<const float> of(std::int64_t i) const {
    return std::span(weights).subspan(i * taps, taps);
  }

  std::int64_t taps;
  std::vector<std::int64_t> first;
  std::vector<float> weights;
};

void resample_row(const float* from, const ResamplingTaps& table, float* to) {
  const float* weight = table.weights.data();
  for (const std::int64_t first : table.first) {
    float sum = 0;
    if (table.taps == 2) {
      sum = weight[0] * from[first] + weight[1] * from[first + 1];
    } else {
      for (std::int64_t k = 0; k < table.taps; ++k) sum += weight[k] * from[first + k];
    }
    weight += table.taps;
    *to++ = sum;
  }
}

Grid<float> resample_axis(const Grid<float>& grid, int axis, std::int64_t length,
                          const Execution& execution) {
  Shape shape = grid.shape();
  const ResamplingTaps table(std::exchange(length_along(shape, axis), length), length);
  Grid<float> result(shape);
  for_ranges(result.rows(), shape.width, execution, [&](std::int64_t first, std::int64_t last) {
    std::vector<const float*> rows(table.taps);
    for (std::int64_t row = first; row < last; ++row) {
      if (axis == axis_x) {
        resample_row(grid.row(row), table, result.row(row));
        continue;
      }
      const RowLine line(shape, axis, row);
      for (std::int64_t k = 0; k < table.taps; ++k)
        rows[k] = grid.row(line.row(table.first[line.place] + k, grid.height()));
      add_weighted_rows(rows.data(), table.of(line.place), shape.width, result.row(row));
    }
  });
  return result;
}

}  // namespace

Grid<float> resample(const Grid<float>& grid, const Shape& shape, const Execution& execution) {
  Grid<float> result;
  const auto step = [&](int axis, bool shrink) {
    const std::int64_t from = length_of(grid.shape(), axis);
    const std::int64_t to = length_of(shape, axis);
    if (to != from && (to < from) == shrink)
      result = resample_axis(result.empty() ? grid : result, axis, to, execution);
  };
  // Steps along x are not vectorized, so they come where the grid is smallest.
  for (const int axis : {axis_z, axis_y, axis_x}) step(axis, true);
  for (const int axis : {axis_x, axis_y, axis_z}) step(axis, false);
  return result.empty() ? grid.clone() : std::move(result);
}

Shape scaled_shape(const Shape& shape, double scale) {
  const auto scaled = [scale](std::int64_t length) {
    return std::max(1L, std::lround(static_cast<double>(length) * scale));
  };
  return {.height = scaled(shape.height), .width = scaled(shape.width)};
}

}  // namespace isopleth
