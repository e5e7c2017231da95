#pragma once

#include <limits>

#include "grid/moments.hpp"

namespace isopleth {

struct ShapeSums {
  /// Of coordinates counted from `origin`, the object's first pixel.
  Moments moments;
  std::array<std::int32_t, 3> origin{};
  /// The box, from `low` up to `high`.
  std::array<std::int32_t, 3> low{};
  std::array<std::int32_t, 3> high{};
  double boundary = 0;

  void add(std::int32_t z, std::int32_t y, const Run& run, double run_boundary) {
    if (moments.size == 0) origin = low = {z, y, run.begin};
    moments.add_run(z - origin[0], y - origin[1], run.begin - origin[2], run.end - run.begin);
    low = {low[0], std::min(low[1], y), std::min(low[2], run.begin)};
    high = {z + 1, std::max(high[1], y + 1), std::max(high[2], run.end)};
    boundary += run_boundary;
  }
};

struct IntensitySums {
  /// The first value. The sums are of differences from it, which keeps their digits.
  double origin = 0;
  double sum = 0;
  double squares = 0;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();

  void add(const double* values, std::int64_t count, int stride) {
    if (lowest > highest) origin = values[0];
    IntensitySums next = *this;
    for (std::int64_t i = 0; i < count; ++i) {
      const double value = values[i * stride];
      next.sum += value - origin;
      next.squares += (value - origin) * (value - origin);
      next.lowest = std::min(next.lowest, value);
      next.highest = std::max(next.highest, value);
    }
    *this = next;
  }
};

}  // namespace isopleth
