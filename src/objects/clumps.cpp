#include "objects/clumps.hpp"

#include <numeric>

namespace isopleth {
namespace {

// Two blocks of 3x3 are about the least that can show a waist.
constexpr std::int64_t least_clump_pixels = 18;
constexpr std::int64_t most_box_per_clump_pixel = 16;

// True if no value lies a whole step above the lower convex hull: so the values are a convex curve,
// rounded up.
template <class Value>
bool is_rounded_convex_curve(std::int64_t count, Value value, std::vector<std::int64_t>& hull) {
  // How far the point `b` is above the line from `a` to `c`, times the line's length.
  const auto rise = [&](std::int64_t a, std::int64_t b, std::int64_t c) {
    return (value(b) - value(a)) * (c - a) - (value(c) - value(a)) * (b - a);
  };
  hull.clear();
  for (std::int64_t i = 0; i < count; ++i) {
    while (hull.size() > 1 && rise(hull[hull.size() - 2], hull.back(), i) >= 0) hull.pop_back();
    hull.push_back(i);
  }
  for (std::size_t k = 1; k < hull.size(); ++k) {
    for (std::int64_t i = hull[k - 1] + 1; i < hull[k]; ++i) {
      if (rise(hull[k - 1], i, hull[k]) >= hull[k] - hull[k - 1]) return false;
    }
  }
  return true;
}

bool is_convex_part(std::span<const RowRun> runs, std::vector<std::int64_t>& hull) {
  const std::int64_t rows = std::ssize(runs);
  return runs.back().row - runs.front().row + 1 == rows &&
         is_rounded_convex_curve(
             rows, [&](std::int64_t i) { return runs[i].begin; }, hull) &&
         is_rounded_convex_curve(
             rows, [&](std::int64_t i) { return -runs[i].end; }, hull);
}

Box box_around_runs(std::span<const RowRun> runs, const Shape& shape) {
  const auto height = static_cast<std::uint32_t>(shape.height);
  std::int64_t top = height;
  std::int64_t bottom = 0;
  std::int64_t left = shape.width;
  std::int64_t right = 0;
  for (const RowRun& run : runs) {
    top = std::min<std::int64_t>(top, run.row % height);
    bottom = std::max<std::int64_t>(bottom, run.row % height + 1);
    left = std::min<std::int64_t>(left, run.begin);
    right = std::max<std::int64_t>(right, run.end);
  }
  const std::int64_t front = std::max(runs.front().row / shape.height - 1, 0L);
  const std::int64_t back = std::min(runs.back().row / shape.height + 2, shape.depth);
  return Box{0, front, top, left, back - front, bottom - top, right - left}.grown(1, shape);
}

}  // namespace

Clumps find_clumps(const Runs& parts) {
  std::vector<std::uint32_t> ends(parts.count + 2);
  for (const Run& run : parts.all) ++ends[run.label + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<RowRun> by_part(parts.all.size());
  for (std::uint32_t row = 0; row < parts.rows(); ++row) {
    for (const Run& run : parts.row(row)) by_part[ends[run.label]++] = {row, run.begin, run.end};
  }

  Clumps clumps{.of_part = std::vector<std::uint32_t>(parts.count + 1)};
  std::uint32_t shared = 0;
  std::vector<std::int64_t> hull;
  for (std::uint32_t label = 1; label <= parts.count; ++label) {
    const std::span runs(by_part.data() + ends[label - 1], by_part.data() + ends[label]);
    std::int64_t pixels = 0;
    for (const RowRun& run : runs) pixels += run.end - run.begin;
    if (pixels < least_clump_pixels || (parts.shape.depth == 1 && is_convex_part(runs, hull)))
      continue;
    const Box box = box_around_runs(runs, parts.shape);
    if (std::cmp_less_equal(box.pixels(), most_box_per_clump_pixel * pixels)) {
      clumps.all.push_back({box, {runs.begin(), runs.end()}});
      clumps.of_part[label] = clumps.all.size();
      continue;
    }
    if (shared == 0) {
      clumps.all.emplace_back();
      shared = clumps.all.size();
    }
    clumps.of_part[label] = shared;
  }
  if (shared == 0) return clumps;

  Clump& sparse = clumps.all[shared - 1];
  for (std::uint32_t row = 0; row < parts.rows(); ++row) {
    for (const Run& run : parts.row(row)) {
      if (clumps.of_part[run.label] == shared) sparse.runs.push_back({row, run.begin, run.end});
    }
  }
  sparse.box = box_around_runs(sparse.runs, parts.shape);
  return clumps;
}

}  // namespace isopleth
